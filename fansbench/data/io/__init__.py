"""Reads users' data files: `formats` finds the cells, and `columns` decides what they mean."""
