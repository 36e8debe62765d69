"""Gathers records into arrays of cells, and those into the Dataset."""
