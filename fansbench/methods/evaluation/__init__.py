"""Fits a method and gets its predictions, in parts that may run on different workers."""
