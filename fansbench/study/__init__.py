"""What to run: the validated Study, its methods and data, and the built-in studies."""
