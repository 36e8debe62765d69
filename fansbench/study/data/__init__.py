"""The data sets of a study, and the cross-validation of each."""
