"""BoostedFANS. docs/boosted.md defines it.

A fit passes through these modules:

estimator   The scikit-learn interface.
problem     Checks the training data, and fits each class pair.
coding      Turns each value into a small integer, its code.
bins        Groups the codes into the bins of curves and surfaces.
training    Boosts the members in rounds, each of which tries a few terms from `candidates`.
model       Averages the members into the curves and surfaces that predict, and that `plots` draws.
"""
