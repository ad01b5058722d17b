"""The rules for a coding agent's sessions, which every host adapter shares."""
