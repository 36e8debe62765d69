"""FANS, AODE-FANS, BoostedFANS and lasso logistic regression."""

# Raise these with any change to the numbers of the lasso methods or of BoostedFANS, so that a
# run folder refuses to mix cells from before and after it.
RESULTS_REVISION = 2
BOOSTED_REVISION = 2
