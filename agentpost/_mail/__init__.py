"""Sending, replying, answers, threads, search and the secret filter."""
