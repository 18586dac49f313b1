"""Gives columns their types, in the same way for training rows and for later ones."""
