"""Answers from a Dataset: statistics, tables, figures and the report."""
