"""Has a file for each kind of data, with all that is done differently for it once the task has been loaded."""
