"""The board: tasks and locks."""
