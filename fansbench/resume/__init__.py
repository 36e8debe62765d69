"""Tells whether a study is still the one whose cells a run folder holds."""
