"""Predicts from a saved model, without the rest of dsagent."""
