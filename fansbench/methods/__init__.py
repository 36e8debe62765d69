"""Fits methods and asks them for predictions, in parts that may run anywhere. It has no Dask."""
