"""Draws figures of results."""
