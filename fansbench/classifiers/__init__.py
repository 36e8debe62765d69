"""FANS, AODE-FANS and lasso logistic regression."""

# Raise this with any change to the classifiers' numbers, so that a run folder refuses to mix
# cells from before and after it.
RESULTS_REVISION = 2
