"""Describes a task's rows, its leaks, and the errors that a script makes on it."""
