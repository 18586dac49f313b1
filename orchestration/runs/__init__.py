"""Keeps a run's folder and its clock."""
