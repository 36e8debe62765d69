"""From a method's prediction to the values of its cell."""
