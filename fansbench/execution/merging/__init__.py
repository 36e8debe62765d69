"""Joins run folders. It runs no code that they name, and reads no data."""
