"""Compiled inner loops. Matrices here hold one feature (or term) in each row."""
