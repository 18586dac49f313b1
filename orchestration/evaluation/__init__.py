"""Turns scripts into attempts, by running them on the folds and scoring what they predict."""
