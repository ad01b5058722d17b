"""A hub's side of `_remote`: it checks and runs what clients ask for, and knows no HTTP."""
