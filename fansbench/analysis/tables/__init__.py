"""Makes tables of results, and writes them in each format."""
