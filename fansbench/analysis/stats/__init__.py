"""Summarises results, and tests the differences between methods."""
