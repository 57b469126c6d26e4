"""The encoding of a text file."""

import codecs
from collections.abc import Iterator
from io import BufferedIOBase, BytesIO
from itertools import filterfalse, islice

import chardet

from faultshift.core.errors import InputError

_MAX_SAMPLE_LINES = 2000
_CHUNK_BYTES = 2**18


def find_encoding(file: BufferedIOBase, encoding: str | None) -> tuple[str, list[str]]:
    """Return the codec for ``file``, and a note if it is a legacy code page that was detected.

    Args:
        file: A seekable binary file, which is left at its start.
        encoding: The encoding that the user states; None detects it.
    """
    name = encoding
    if not name:
        # Rows of numbers carry no evidence, and would dilute that of the other lines.
        lines = [
            file.readline(_CHUNK_BYTES),
            *islice(_iterate_non_ascii_lines(file), _MAX_SAMPLE_LINES),
        ]
        file.seek(0)
        era = chardet.EncodingEra.MODERN_WEB
        name = chardet.detect(b"".join(lines), encoding_era=era, prefer_superset=False)["encoding"]
    if not name:
        raise InputError("not a text table. Save it as CSV.")
    try:
        codec = codecs.lookup(name).name
        "".encode(codec)
    except LookupError as error:
        raise InputError(
            f"encoding {name!r} is unknown. Pass one such as cp1252 or gbk."
        ) from error
    if codec in ("ascii", "utf-8"):
        return "utf-8-sig", []
    if encoding or codec.startswith("utf"):
        return codec, []
    remedy = "If names look wrong, pass --encoding, or save it as UTF-8."
    return codec, [f"Its text was decoded as {codec}. {remedy}"]


def _iterate_non_ascii_lines(file: BufferedIOBase) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES):
        if not chunk.isascii():
            yield from filterfalse(bytes.isascii, BytesIO(chunk))
