"""Splits a table into training and test rows."""
