"""Carrying mail between offices."""
