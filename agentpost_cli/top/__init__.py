"""`agentpost top`: the office on one screen, and the operator's place to work."""
