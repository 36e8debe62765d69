"""FANS, AODE-FANS, BoostedFANS and lasso logistic regression.

The modules here follow the steps of docs/method.md: `codes` and `densities`, `terms`, `lasso`, and
`ensemble` for the splits. `base`, `estimators` and `transformer` offer them to scikit-learn, and
`joint` to a study. BoostedFANS is in `boosted`, and all compiled loops are in `kernels`.

"Code" has two meanings. In `codes` it is a far-off value such as -9999. In `boosted` it is the
small integer that stands for a value, and -9999 is called a far value.

Users keep pickles of fitted estimators. So each class that one holds must keep its module, its
name, its attributes and the order of its fields.
"""

# Raise these with any change to the numbers of the lasso methods or of BoostedFANS, so that a
# run folder refuses to mix cells from before and after it.
RESULTS_REVISION = 2
BOOSTED_REVISION = 3
