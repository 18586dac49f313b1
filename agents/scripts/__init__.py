"""Reads and mends the code that a model wrote, without running it."""
