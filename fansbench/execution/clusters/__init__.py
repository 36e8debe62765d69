"""Starts clusters: local processes, or a pool of batch jobs."""
