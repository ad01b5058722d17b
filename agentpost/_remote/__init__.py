"""The second back end: a client that has a hub run each operation."""
