"""The kinds of resampling, as records and Datasets name them. Each has its own test, or none."""

HOLD_OUT = "hold-out"
K_FOLD = "k-fold"
# A splitter with a seed of its own, or with no randomness, gives every repetition the same splits.
SAME_HOLD_OUTS = "same hold-outs"
SAME_K_FOLD = "same k-fold"
LEAVE_ONE_OUT = "leave-one-out"
TEST_SET = "test set"
OTHER = "other"  # such as time-ordered

# What a scheme really is, should its test rows prove to change from one repetition to the next.
IF_RESHUFFLED = {SAME_HOLD_OUTS: HOLD_OUT, SAME_K_FOLD: K_FOLD, TEST_SET: HOLD_OUT}
