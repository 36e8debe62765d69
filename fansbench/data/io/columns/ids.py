"""Recognises ids. A method can learn the classes from one, and then predicts nothing new."""

import re
import unicodedata

import numpy as np
import pandas as pd

from ....errors import InputError
from ....labels import list_some
from .cells import DistinctCells
from .numerals import has_fractions

_PEOPLE = (
    "patient|patienten|paciente|subjects?|subj|sujet|participant|proband|person|individual|speaker"
    "|respondent|donor|user|customer|cust|client|kunden|student|employee|emp|member|household"
)
# These name a patient or an animal only with a word for a number: pt_no, but not pt.
_NUMBERED_PEOPLE = "pat|pt|nhs|chart|animal|mouse|rat|患者|被験者|顧客|会員|用户|客户"
_RECORDS = "sample|specimen|case|record|account|encounter|transaction|invoice|serial"
_THINGS = (
    "row|line|obs|observation|instance|entry|unique|item|product|order|ticket|visit|admission|loan"
    "|claim|policy|session|device|store|shop|site|hospital|school|group|family|passenger|job|club"
    "|object|player|movie|image|file|doc|document|tweet|post|study|trial|run|event|company|sub"
    "|photo|video|booking|card|phone|passport|registration|reference|ref|tracking|security|code"
)
_NOUNS = f"{_PEOPLE}|{_NUMBERED_PEOPLE}|{_RECORDS}|{_THINGS}"
_NUMBER = "no|nr|nbr|num|number|nummer|code|key|idx|index|番号|编号"
_WORDS_IN_ID = (
    "valid|paid|grid|acid|lipid|fluid|liquid|solid|humid|rapid|rigid|hybrid|covid|bid|oid|oxid"
    r"|chlorid|fluorid|cerid|pyramid|medicaid|madrid|david|\b(aid|laid|said|raid|mid|kid|lid|arid)"
)

# These match a name's words, in lower case with a space between them.
_PERSON_ID = re.compile(rf"(.* )?({_PEOPLE}|{_NUMBERED_PEOPLE}) ?(id|{_NUMBER})( \d+)?")
_ID = re.compile(
    rf"(.* )?(ids?|[gu]?uid|identifier|identifiant|({_NOUNS})id|id({_NOUNS}|{_NUMBER}))( .*)?"
    rf"|(.* )?(({_RECORDS}) ?({_NUMBER}))"
    r"|pid|sid|eid|mrn|ssn|seqn|usubjid|ид|.*编号"
)
_PERSON = re.compile(rf"({_PEOPLE})( ?name| \d+)?")
_YES_OR_NO = re.compile(r"(has|is|with|valid|shows?|showed) .*")
_LIKELY_ID = re.compile(rf"{_RECORDS}|(?!.*({_WORDS_IN_ID})$).*id")
# The fewest values that make a repeating id. With fewer, it is a category, such as yes or no.
_FEWEST_VALUES = {_PERSON_ID: 2, _ID: 2, _PERSON: 3, _LIKELY_ID: 6}
# Where its values repeat, such a column is an ordinary category or count: area_code, visit_no.
_ID_IF_DISTINCT = re.compile(
    rf"(.* )?(no|nr|nbr|code|key|idx)|(.* )?({_NOUNS}) ?({_NUMBER})|.*(番号|번호)"
    r"|row|obs|observation|index|number|num|row ?names?|unnamed [\d ]+|номер|序号"
)
_ID_OF_CLASSES = re.compile(r"(.* )?(class|label|target|category|species|type|outcome) ?id")
_SAVED_INDEX = re.compile(r"X(\.?1)?|V1|\.\.\.1|level_0|_c0")  # as R, pandas and Spark name it
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_NUMBER_SIGNS = str.maketrans({"#": " no ", "°": "o "})
_WORD_BREAK = re.compile(r"(?<=[^\WA-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d+$)")
_FEWEST_NUMBERED_ROWS = 10  # fewer may count upwards by chance
_SHARE_OF_MISSING_IDS = 0.2


class UndecidedIdError(InputError):
    """Only the user knows whether an id names the groups."""

    @classmethod
    def of(cls, names: list[str], problem: str = "an id that repeats") -> "UndecidedIdError":
        return cls(
            f"{list_some([repr(name) for name in names])}: {problem}, so a method could "
            "learn it and be tested on the same patient, customer or the like. Name it in --groups "
            "to keep its rows together in each split, in --drop to leave it out, or in --keep "
            "if it is a feature (groups=, drop= or keep= in Python and TOML)."
        )


def is_row_id(column: pd.Series, is_first: bool) -> bool:
    """Tell whether a column numbers the rows, or has distinct values and an id's name."""
    words = _words(str(column.name))
    if any(pattern.fullmatch(words) for pattern in (*_FEWEST_VALUES, _ID_IF_DISTINCT)):
        distinct, rows = _count(column)
        return distinct == rows > 1 and not _holds_measurements(column)
    if is_first and _SAVED_INDEX.fullmatch(str(column.name)) and _is_filtered_index(column):
        return True
    return "year" not in words.split() and _numbers_the_rows(column, is_first)


def is_repeating_id(column: pd.Series) -> bool:
    """Tell whether a column has an id's name, and rows that share a value."""
    fewest = _fewest_values(str(column.name))
    if fewest is None:
        return False
    distinct, rows = _count(column)
    return fewest <= distinct < rows and not _holds_measurements(column)


def recurs_in_test_set(train: pd.Series, test: pd.Series) -> bool:
    """Tell whether an id that is distinct in the training file repeats in both files together."""
    name = str(train.name)
    if _numbers_the_rows(train, is_first=True) and not _PERSON_ID.fullmatch(_words(name)):
        return False  # each file may number its own rows
    return is_repeating_id(pd.concat([train, test]).rename(name))


def may_be_merged_cells(column: pd.Series) -> bool:
    """Tell whether a distinct id may stand for the empty cells below it, as merged cells do."""
    if _fewest_values(str(column.name)) is None or pd.isna(column.iloc[0]):
        return False
    return bool(column.isna().mean() > _SHARE_OF_MISSING_IDS)


def names_classes(name: str) -> bool:
    """Tell whether an id is of classes, as species_id is."""
    return bool(_ID_OF_CLASSES.fullmatch(_words(name)))


def _fewest_values(name: str) -> int | None:
    """Return how many values make a column of this name a repeating id, or None if none do."""
    words = _words(name)
    if _YES_OR_NO.fullmatch(words):
        return None
    for pattern, fewest in _FEWEST_VALUES.items():
        if pattern.fullmatch(words):
            return fewest
    return None


def _words(name: str) -> str:
    """Spell "PatientID", "patient_id" and "Patient-Id" as "patient id", and "ID2" as "id 2"."""
    name = unicodedata.normalize("NFKC", name).translate(_NUMBER_SIGNS)
    return " ".join(re.findall(r"[^\W_]+", _WORD_BREAK.sub(" ", name).casefold()))


def _count(column: pd.Series) -> tuple[int, int]:
    """Count the distinct values, and the rows that have one."""
    if column.dtype.kind in "iufb":
        return column.nunique(), column.count()
    cells = DistinctCells(column)
    present = cells.present()
    return len(set(present.values())), cells.count(present)


def _holds_measurements(column: pd.Series) -> bool:
    """Tell whether a column has fractions, as an inner diameter named ID does."""
    words = _words(str(column.name))
    if _PERSON_ID.fullmatch(words) and not words.endswith("index"):
        return False  # 1.02 is the second patient of the first site
    if column.dtype.kind == "O":
        column = column[[not _THOUSANDS.fullmatch(str(cell).strip()) for cell in column]]
    return has_fractions(column)


def _is_filtered_index(column: pd.Series) -> bool:
    """Recognise the row numbers of a table that some rows were taken from."""
    steps = pd.to_numeric(column.astype(object), errors="coerce").astype(float).diff().iloc[1:]
    return len(column) >= _FEWEST_NUMBERED_ROWS and steps.min() == 1 and (steps % 1 == 0).all()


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
    if numbers.max() - first != len(numbers) - 1 or first % 1:
        return False
    counted = first + np.arange(len(numbers))
    if first in (0, 1):
        return np.array_equal(np.sort(numbers), counted)
    return is_first and np.array_equal(numbers, counted)
