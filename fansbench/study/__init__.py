"""What to run: the Study that a user writes, and the Design that is made from it."""
