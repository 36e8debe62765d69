"""From a file on disk to its bytes, and from those to UTF-8."""

import codecs
import io
import zipfile
from pathlib import Path

import chardet
from pandas.io.common import get_handle, infer_compression

from ...errors import InputError
from .limits import check_bytes

_CHUNK_BYTES = 2**20
# A few letters among many digits are too little to choose among all code pages.
_CODE_PAGES = ["cp1252", "cp1251", "gb18030"]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", *_CODE_PAGES]


def is_compressed(path: Path) -> bool:
    return infer_compression(path, "infer") is not None


def unpack(path: Path) -> bytes:
    """Read a file, which may be compressed."""
    size = path.stat().st_size
    check_bytes(size, size)
    if is_compressed(path):
        _check_unpacked_size(path)
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        return bytes(opened.handle.read())


def _check_unpacked_size(path: Path) -> None:
    """Unpack a file into nothing, which is the only way to learn its true size."""
    method = infer_compression(path, "infer")
    with (
        path.open("rb") as packed,
        get_handle(packed, "rb", compression=method, is_text=False) as opened,
    ):
        unpacked = 0
        while chunk := opened.handle.read(_CHUNK_BYTES):
            unpacked += len(chunk)
            check_bytes(unpacked, packed.tell())


def check_archive(content: bytes) -> None:
    """Refuse a format that is a zip file within, if its members are too large."""
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    check_bytes(sum(member.file_size for member in members), len(content))


def as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str | None]:
    """Give text as UTF-8 with plain line ends, and its code page if that was guessed.

    It stays bytes, of which pandas needs no second copy.
    """
    found = encoding or _detect(content)
    if encoding or found not in ("ascii", "utf-8"):
        content = content.decode(found).encode()
    if b"\0" in content:
        raise InputError("The file is not text. Give its --file-format or its --encoding.")
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    is_guess = not encoding and found in _CODE_PAGES and not content.isascii()
    return content, found if is_guess else None


def _detect(content: bytes) -> str:
    detected = chardet.detect(
        content, max_bytes=len(content), include_encodings=_ENCODINGS, compat_names=False
    )
    return detected["encoding"] or "utf-8"
