"""Chooses the form in which a method gets a table."""
