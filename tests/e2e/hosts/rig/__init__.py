"""Drives the real hosts, in scratch homes, against scripted models on loopback."""
