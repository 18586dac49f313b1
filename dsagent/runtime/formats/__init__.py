"""Reads and writes tables in each file format."""
