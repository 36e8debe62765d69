"""Writes a run folder, so that a kill at any moment loses nothing that was recorded."""
