"""The rules for a coding agent's sessions, which every host adapter shares."""

WORK_START = "AgentPost: work for "
WAKE_STARTS = ("AgentPost: mail for ", WORK_START)
"""How every wake begins, by which a hook tells it from a prompt of the user's."""
