"""Names what our own metrics add to the results. Reading those must not import scikit-learn."""

COEFFICIENT = "coefficient"  # the dimension of the next two variables
SIGNED_ERROR = "signed_error"  # the estimate minus the true value
COVERED = "covered"  # 1 where the method's interval holds the true value, and else 0
ALONG = "/"  # in a record, it stands between one of those and a coefficient. No user's key has it

SELECTION_DIRECTIONS = {"true_positives": True, "false_positives": False}  # is higher better?
