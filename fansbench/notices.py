"""The kinds of notice that code must tell apart, so that none has to read their wording."""

from enum import StrEnum


class CellNotice(StrEnum):
    """A fact about a cell that changes what its scores mean. Records store the value."""

    UNSEEN_CLASS = "unseen class"

    @property
    def text(self) -> str:
        return _TEXTS[self]


_TEXTS = {
    CellNotice.UNSEEN_CLASS: (
        "The test rows have a class that the training rows lack. It gets probability 0."
    ),
}


class LeftOutWarning(UserWarning):
    """Results were left out of a table. Its caption says so too."""
