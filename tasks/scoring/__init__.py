"""Splits the rows and scores predictions."""
