"""Makes a Task from the user's files."""
