"""Turns a method's prediction into the values of its cell. Our own metrics are in built_in.py."""
