"""What the lasso methods and BoostedFANS have in common."""
