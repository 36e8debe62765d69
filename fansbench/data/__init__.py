"""Makes tables of simulations, users' arrays and files, and encodes them for the methods."""
