"""Predicts from a saved model, without the rest of dsagent.

An export gets a copy of this folder, so every import in it is relative or names one of the export's requirements.
"""
