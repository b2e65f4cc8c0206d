"""From a file's bytes to text with plain line ends."""

import codecs
import gzip
import unicodedata
import zlib
from pathlib import Path

from bench.datamodules.limits import check_size
from bench.errors import BenchError

# UTF-32 comes first, as its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def read_bytes(path: Path) -> bytes:
    """The content of `path`, unpacked if it is gzipped."""
    try:
        if path.exists() and not path.is_file():
            raise BenchError(f"{path} is not a plain file.")
        check_size(path, bytes=path.stat().st_size)
        with path.open("rb") as file:
            if file.read(2) != b"\x1f\x8b":
                return path.read_bytes()
        with gzip.open(path) as file:
            while file.read(1 << 24):  # measured before any of it is kept
                check_size(path, bytes=file.tell())
            file.seek(0)
            return file.read()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise BenchError(f"{path} is a damaged gzip file ({error}). Pack it again.") from None
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from None


def decode(name: str, content: bytes, encoding: str | None = None) -> str:
    """UTF-8, -16 or -32 with or without a mark, else Windows-1252."""
    encoding = encoding or _evident_encoding(content)
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        text = _decode_windows(name, content, encoding, error)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BenchError(f"{name}, line {line}: this is not text. Save it as CSV or .xlsx.")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\u200b", ""))
    text = text.rstrip("\x1a")  # the end-of-file mark of old Windows tools
    return text if text.endswith("\n") else text + "\n"


def _evident_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    even, odd = content[0:2000:2].count(0), content[1:2000:2].count(0)
    if abs(even - odd) > len(content[:2000]) // 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _decode_windows(
    name: str, content: bytes, encoding: str | None, error: UnicodeDecodeError
) -> str:
    before = content[: error.start].decode(encoding or "utf-8", "ignore")
    # Lines that are sound UTF-8 with accents show a mixed file, which neither reading gets right.
    if encoding is None and before.rpartition("\n")[0].isascii():
        try:
            return content.decode("cp1252")
        except UnicodeDecodeError:
            pass
    line = before.count("\n") + 1
    raise BenchError(
        f"{name}, line {line}: not valid {encoding or 'UTF-8 or Windows-1252'} text. "
        "Save the file as UTF-8, or give its `encoding` in dataset.yaml."
    ) from None
