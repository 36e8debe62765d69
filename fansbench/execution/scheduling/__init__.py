"""The driver's side of a run: which work goes to Dask, in what order, and what is retried."""
