"""Chooses cases for a task, and makes new ones that hold none of the user's cells."""
