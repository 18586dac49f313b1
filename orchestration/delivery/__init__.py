"""Uses a finished model: to predict new rows, or as an export that runs without dsagent."""
