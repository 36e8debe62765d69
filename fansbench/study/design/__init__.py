"""A study as checked and frozen: its grid, and the settings and seeds of its cells."""
