"""Makes each cell's estimator: a seeded copy of the method, with what its parts need."""
