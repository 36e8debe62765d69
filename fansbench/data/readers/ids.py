"""Which columns are ids. A method can learn the classes from one, and then predicts nothing new."""

import re
import unicodedata

import numpy as np
import pandas as pd

from ...errors import InputError
from ...labels import list_some
from .cells import Cells
from .numerals import has_fractions

_PEOPLE = (
    "patient|patienten|paciente|subject|subj|sujet|participant|proband|person|individual|respondent"
    "|speaker|donor|user|customer|cust|client|kunden|student|employee|emp|member|household"
)
_RECORDS = "sample|specimen|case|record|account|encounter|transaction|invoice|serial"
_THINGS = (
    "row|line|obs|observation|instance|entry|unique|item|product|order|ticket|visit|admission|loan"
    "|claim|policy|session|device|store|shop|site|hospital|school|group|family|animal|passenger"
    "|object|player|movie|image|file|doc|document|tweet|post|study|trial|run|event|company|pat|pt|sub"
)
_NOUNS = f"{_PEOPLE}|{_RECORDS}|{_THINGS}"
_NUMBER = "no|nr|nbr|num|number|nummer|code|key|idx|index"

# These match a name's words, in lower case with a space between them. A word may run into the
# next only after a known noun, since "lipid" and "paid" are no ids.
_PERSON = re.compile(rf"({_PEOPLE}) ?(id|{_NUMBER}|name)?")
_ID = re.compile(
    rf"(.* )?(ids?|[gu]?uid|identifier|identifiant|({_NOUNS})id|id({_NOUNS}|{_NUMBER}))( .*)?"
    rf"|(.* )?({_PEOPLE}|{_RECORDS}) ?({_NUMBER})|({_PEOPLE}) ?name"
    r"|pid|sid|eid|mrn|ssn|seqn|usubjid|ид|.*编号"
)
# Where its values repeat, such a column is an ordinary category or count: area_code, visit_no.
_ID_IF_DISTINCT = re.compile(
    rf"(.* )?(no|nr|nbr|code|key|idx)|(.* )?({_NOUNS}) ?({_NUMBER})|{_PEOPLE}|{_RECORDS}"
    r"|row|obs|observation|index|number|num|row ?names?|unnamed [\d ]+|номер|序号"
)
_NUMBER_SIGNS = str.maketrans({"#": " no ", "°": "o "})
_FEWEST_NUMBERED_ROWS = 10  # fewer may count upwards by chance


class UndecidedId(InputError):
    """An id repeats, and only the user knows whether it names groups."""

    @classmethod
    def of(cls, names: list[str]) -> "UndecidedId":
        return cls(
            f"{list_some([repr(name) for name in names])}: an id that repeats, so a method could "
            "learn it and be tested on the same patient, customer or the like. Name it in --groups "
            "to keep its rows on one side of each split, in --drop to leave it out, or in --keep "
            "if it is a feature (groups=, drop= or keep= in Python and TOML)."
        )


def is_row_id(column: pd.Series, is_first: bool) -> bool:
    """Tell whether a column numbers the rows, or has distinct values and an id's name."""
    words = _words(str(column.name))
    if _ID.fullmatch(words) or _ID_IF_DISTINCT.fullmatch(words):
        distinct, rows = _count(column)
        return distinct == rows > 1 and not has_fractions(column)
    return "year" not in words.split() and _numbers_the_rows(column, is_first)


def is_repeating_id(frame: pd.DataFrame, name: str) -> bool:
    """Tell whether a column has an id's name, and rows that share a value."""
    words = _words(name)
    if _ID.fullmatch(words):
        fewest = 2
    elif _PERSON.fullmatch(words):
        fewest = 3  # "student" may be yes or no
    else:
        return False
    distinct, rows = _count(frame[name])
    return fewest <= distinct < rows and not has_fractions(frame[name])


def names_people(name: str) -> bool:
    """Tell whether an id is of patients or the like. Others, such as species_id, may be classes."""
    return bool(_PERSON.fullmatch(_words(name)))


def _words(name: str) -> str:
    """Spell "PatientID", "patient_id" and "Patient-Id" as "patient id"."""
    name = unicodedata.normalize("NFKC", name).translate(_NUMBER_SIGNS)
    parted = re.sub(r"(?<=[^\WA-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W_]+", parted.casefold()))


def _count(column: pd.Series) -> tuple[int, int]:
    """Count the distinct values, and the rows that have one."""
    if column.dtype.kind in "iufb":
        return column.nunique(), column.count()
    cells = Cells(column)
    present = cells.present()
    return len(set(present.values())), cells.count(present)


def _numbers_the_rows(column: pd.Series, is_first: bool) -> bool:
    """Find 0, 1, 2, ... or S1, S2, S3, ... in any order, or a first column that counts upwards."""
    if len(column) < _FEWEST_NUMBERED_ROWS:
        return False
    if column.dtype.kind not in "iuf":
        prefix = str(column.iloc[0]).strip().rstrip("0123456789")
        if not re.fullmatch(r"([^\W\d]\D*|#)?", prefix):  # or it is of dates or amounts
            return False
        if not all(str(cell).strip().removeprefix(prefix).isdecimal() for cell in column):
            return False
        column = pd.Series([float(str(cell).strip().removeprefix(prefix)) for cell in column])
    numbers = column.to_numpy(float, na_value=np.nan)
    first = numbers.min()
    if numbers.max() - first != len(numbers) - 1:
        return False
    counted = first + np.arange(len(numbers))
    if first in (0, 1):
        return np.array_equal(np.sort(numbers), counted)
    return is_first and np.array_equal(numbers, counted)
