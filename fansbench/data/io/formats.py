"""Opens a file, and hands it to the reader of its format."""

import re
from pathlib import Path

from ...errors import InputError, describe_error
from . import arff, delimited, libsvm, typed, workbook
from .raw import Options, Raw
from .unpacking import as_utf8, is_compressed, unpack

_TEXT = ("csv", "tsv", "whitespace", "arff", "libsvm")
_WORKBOOKS = ("xlsx", "xls", "ods")
_WORKBOOK_SIGNATURES = (b"PK", b"\xd0\xcf\x11\xe0")
_TYPED = {
    "parquet": typed.read_parquet,
    "stata": typed.read_stata,
    "mat": typed.read_mat,
    "npz": typed.read_npz,
}
FORMATS = (*_TEXT, *_WORKBOOKS, *_TYPED)
_EXTENSIONS = {
    "dta": "stata",
    "pq": "parquet",
    "svm": "libsvm",
    "svmlight": "libsvm",
    "xlsm": "xlsx",
}
_UNREAD = ("json", "jsonl", "rds", "rda", "rdata", "sav", "npy", "pkl")
_PARQUET_PART = re.compile(r"_(SUCCESS|(common_)?metadata)|[^=]+=.*|(part|[\da-f]{32})[-.]\d.*")


def read(path: Path, options: Options) -> Raw:
    try:
        if is_parquet_folder(path):
            return typed.read_parquet_folder(path)
        return _read_file(path, options)
    except InputError:
        raise
    except MemoryError as error:
        raise InputError("There is not enough memory to read it.") from error
    except OSError as error:
        raise InputError(f"{error.strerror or error}.") from error
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{error}. Give the right --encoding.") from error
    except ImportError as error:
        raise InputError(f"This format needs a package that is not installed. {error}") from error
    except Exception as error:  # each format's library has its own errors
        raise InputError(f"The file cannot be read. {describe_error(error)}") from error


def _kind_of(path: Path) -> str:
    extension = path.suffix.lower().lstrip(".")
    return _EXTENSIONS.get(extension, extension)


def is_parquet_folder(path: Path) -> bool:
    """Tell one table in parts, as Spark, Dask or pyarrow write it, from a folder of data sets."""
    if not path.is_dir() or _kind_of(path) == "parquet":
        return path.is_dir()
    parts = [part.name for part in path.iterdir() if not part.name.startswith(".")]
    return all(map(_PARQUET_PART.fullmatch, parts)) and any(path.rglob("*.parquet"))


def _read_file(path: Path, options: Options) -> Raw:
    content = unpack(path)
    kind = options.file_format or _kind_of(Path(path.stem) if is_compressed(path) else path)
    if not content or content.isspace():
        raise InputError("The file is empty.")
    if kind in _UNREAD:
        raise InputError(f".{kind} files are not read. Save it as one of: {', '.join(FORMATS)}.")
    if kind in _TYPED:
        return _TYPED[kind](content)
    if kind not in _WORKBOOKS:
        return _read_text(content, kind, options)
    if content.startswith(_WORKBOOK_SIGNATURES):
        return workbook.read(content, options)
    # Many programs export text or a web page under a workbook's extension.
    if re.match(rb"\W*<[!?a-zA-Z]", content):
        raise InputError("It is HTML or XML, and no workbook. Open it, and save it as .xlsx.")
    raw = _read_text(content, kind, options)
    raw.notes.append("It is no workbook, and was read as text.")
    return raw


def _read_text(content: bytes, kind: str, options: Options) -> Raw:
    content, guessed_encoding = as_utf8(content, options.encoding)
    if kind == "arff" or (not options.file_format and arff.recognises(content)):
        raw = arff.read(content.decode())
    elif kind == "libsvm" or (kind not in FORMATS and libsvm.recognises(content)):
        raw = libsvm.read(content)
    else:
        sep = options.sep or {"tsv": "tab", "whitespace": " "}.get(options.file_format or "")
        raw = delimited.read(content, options._replace(sep=sep))
    return raw._replace(guessed_encoding=guessed_encoding)
