"""Says what a task is, and loads, splits, scores and describes one."""
