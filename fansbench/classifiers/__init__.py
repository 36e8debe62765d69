"""FANS, AODE-FANS, BoostedFANS and lasso logistic regression.

The modules here follow the steps of docs/method.md: `codes` and `densities`, `terms`, `lasso`, and
`ensemble` for the splits. `base`, `estimators` and `transformer` offer them to scikit-learn, and
`joint` to a study. BoostedFANS is in `boosted`, and all compiled loops are in `kernels`.

Users keep pickles of fitted estimators. So each class that one holds must keep its module, its
name, its attributes and the order of its fields.
"""

# Raise these with any change to the numbers of the lasso methods or of BoostedFANS, so that a
# run folder refuses to mix cells from before and after it.
RESULTS_REVISION = 2
BOOSTED_REVISION = 2
