"""The errors that users see as a message, without a traceback."""

import difflib
from collections.abc import Iterable
from numbers import Integral


class InputError(ValueError):
    """A study, a data file or an option is wrong. The command line exits with 2.

    Examples
    --------
    >>> import fansbench
    >>> try:
    ...     fansbench.Study("binary", repetitions=0)
    ... except fansbench.InputError as error:
    ...     print(error)
    repetitions must be a whole number of at least 1, not 0.
    """


class DownloadError(InputError):
    """A data set is neither in the cache nor to be had."""


class MissingPredictionsError(InputError):
    """A test over rows lacks the predictions, or the means to score them."""


class RunError(RuntimeError):
    """The run cannot go on. Its finished cells are kept, and the command line exits with 1.

    Examples
    --------
    >>> import fansbench
    >>> study = fansbench.Study("binary", methods=["knn"], grid={"knn__n_neighbors": [0]})
    >>> try:
    ...     fansbench.run(study, progress=False)
    ... except fansbench.RunError as error:
    ...     print(str(error).splitlines()[0])
    Every cell so far has failed, so the run stopped.
    """


def unknown(what: str, name: object, valid: Iterable[object]) -> InputError:
    """Make the error for a misspelt name, with the nearest valid one."""
    names = {str(option).casefold(): str(option) for option in valid}
    nearest = difflib.get_close_matches(str(name).casefold(), names, n=1, cutoff=0.5)
    if (negated := f"neg_{name}".casefold()) in names:  # tables print a loss without the neg_
        nearest = [negated]
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(list(names.values())[:20])
    if len(names) > 20:
        listed += ", ..."
    return InputError(f"Unknown {what} {name!r}.{hint} Valid: {listed or 'none'}.")


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
