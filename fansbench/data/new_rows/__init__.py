"""Reads the rows that a final model is given, as its training data was read."""
