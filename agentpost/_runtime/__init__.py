"""A running agent: its lease, waking, turns and serving."""
