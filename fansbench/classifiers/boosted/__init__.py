"""BoostedFANS. docs/boosted-method.md defines it.

A fit passes through these modules:

estimator   The scikit-learn interface.
problem     Checks the training data, and fits each class pair.
coding      Turns each value into a small integer, its code. `derived` adds features of two columns.
copies      Merges the rows that oversampling has copied.
bins        Groups the codes into the bins of curves and surfaces.
training    Boosts the members on their `rows`, with terms from `candidates` and `triples`.
averaging   Makes the `members`' tables readable, has `pruning` shrink them, and averages them.
errors      Gives the curves their standard errors.
monotonic   Reads the constraints, and makes the averaged model keep to them exactly.
model       The terms that predict.

A fitted model is read through `reading`, whose `views` hold its `terms` under their `names`, and
`plots` draws them. `json_writer` and `json_reader` carry it as text.
"""
