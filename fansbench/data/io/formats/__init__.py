"""Opens a file, and hands its content to the reader of its format.

To add a format, write a module with `read(content, options) -> RawTable`, and list it in `FORMATS`.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ....errors import InputError, describe_error
from ..raw import RawTable, ReadOptions
from . import arff, delimited, libsvm, matrices, parquet, stata, workbook
from .unpacking import CODE_PAGES, as_utf8, detect_encoding, extension_of, unpack


class FileFormat(NamedTuple):
    read: Callable[[bytes, ReadOptions], RawTable]
    extensions: tuple[str, ...] = ()
    is_text: bool = False  # then `read` gets UTF-8 with plain line ends


# The keys are the values of --file-format.
FORMATS = {
    "csv": FileFormat(delimited.read, (".csv", ".tsv"), is_text=True),
    "tsv": FileFormat(partial(delimited.read, default_sep="tab"), is_text=True),
    "whitespace": FileFormat(partial(delimited.read, default_sep=" "), is_text=True),
    "arff": FileFormat(arff.read, (".arff",), is_text=True),
    "libsvm": FileFormat(libsvm.read, (".libsvm", ".svm", ".svmlight"), is_text=True),
    "xlsx": FileFormat(workbook.read, (".xlsx", ".xlsm")),
    "xls": FileFormat(workbook.read, (".xls",)),
    "ods": FileFormat(workbook.read, (".ods",)),
    "parquet": FileFormat(parquet.read, parquet.EXTENSIONS),
    "stata": FileFormat(stata.read, (".dta", ".stata")),
    "mat": FileFormat(matrices.read_mat, (".mat",)),
    "npz": FileFormat(matrices.read_npz, (".npz",)),
}
_UNSUPPORTED = (".json", ".jsonl", ".rds", ".rda", ".rdata", ".sav", ".npy", ".pkl")


def read(path: Path, options: ReadOptions) -> RawTable:
    """Read the columns of a file, or of a folder of Parquet parts."""
    try:
        if parquet.is_parquet_folder(path):
            return parquet.read_folder(path)
        return _read_file(path, options)
    except (InputError, MemoryError):
        raise
    except OSError as error:
        raise InputError(f"{error.strerror or error}.") from error
    except ImportError as error:
        raise InputError(f"This format needs a package that is not installed. {error}") from error
    except Exception as error:  # each format's library has its own errors
        raise InputError(f"The file cannot be read. {describe_error(error)}") from error


def _read_file(path: Path, options: ReadOptions) -> RawTable:
    content = unpack(path)
    if not content or content.isspace():
        raise InputError("The file is empty.")
    name = options.file_format or _format_by_extension(path)
    notes = []
    # Many programs export text or a web page under a workbook's extension.
    if name and FORMATS[name].read is workbook.read and not workbook.recognises(content):
        if re.match(rb"\W*<[!?a-zA-Z]", content):
            raise InputError("It is HTML or XML, and no workbook. Open it, and save it as .xlsx.")
        name = "csv"
        notes.append("It is no workbook, and was read as text.")
    if name and not FORMATS[name].is_text:
        return FORMATS[name].read(content, options)

    encoding = options.encoding or detect_encoding(content)
    content = as_utf8(content, encoding)
    if not options.file_format and arff.recognises(content):
        name = "arff"  # it is unmistakable, so it overrules the extension
    elif name is None:
        name = "libsvm" if libsvm.recognises(content) else "csv"
    raw = FORMATS[name].read(content, options)
    raw.notes.extend(notes)
    if not options.encoding and encoding in CODE_PAGES and not content.isascii():
        return raw._replace(guessed_encoding=encoding)
    return raw


def _format_by_extension(path: Path) -> str | None:
    extension = extension_of(path)
    for name, file_format in FORMATS.items():
        if extension in file_format.extensions:
            return name
    if extension in _UNSUPPORTED:
        raise InputError(
            f"{extension} files are not read. Save it as one of: {', '.join(FORMATS)}."
        )
    return None
