"""From a file to text with plain line ends."""

import io
import re
import unicodedata
import zipfile
from pathlib import Path
from typing import Any

from bench.datamodules.limits import check_size
from bench.errors import BenchError

ENCODINGS = "ascii utf_8 utf_16 utf_16_le utf_16_be utf_32 utf_32_le utf_32_be cp1252".split()  # noqa: SIM905


def read_bytes(path: Path) -> bytes:
    """The content of `path`, unpacked."""
    from xopen import xopen

    try:
        if path.exists() and not path.is_file():
            raise BenchError(f"{path} is not a plain file.")
        check_size(path, bytes=path.stat().st_size)
        packed = io.BytesIO(path.read_bytes())
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        with (
            _member(path, packed)
            if path.suffix.lower() == ".zip"
            else xopen(packed, "rb", threads=0) as file
        ):
            content = io.BytesIO()
            while content.write(file.read(1 << 24)):
                check_size(path, bytes=content.tell())
            return content.getvalue()
    except BenchError:
        raise
    except Exception as error:  # each kind of compression has its own
        kind = {".gz": "gzip"}.get(path.suffix.lower(), "compressed")
        raise BenchError(f"{path} is a damaged {kind} file ({error}). Pack it again.") from None


def _member(path: Path, packed: io.BytesIO) -> Any:
    archive = zipfile.ZipFile(packed)
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX|/$", name)]
    if len(names) != 1:
        raise BenchError(f"{path} holds {len(names)} files. Unpack it, and give the folder.")
    return archive.open(names[0])


def decode(name: str, content: bytes, encoding: str | None = None) -> str:
    from charset_normalizer import from_bytes

    # A table is no prose, so looking messy neither drops a reading nor outweighs valid UTF-8.
    known = [encoding] if encoding else ENCODINGS
    readings = from_bytes(content, cp_isolation=known, threshold=99, preemptive_behaviour=False)
    match = min(readings, key=lambda own: own.encoding != "utf_8" or b"\0" in content, default=None)
    if match is None or "\0" in (text := str(match)):
        raise BenchError(
            f"{name} is not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text. Save it as UTF-8 "
            "or .xlsx, or give its `encoding` in dataset.yaml."
        )
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\u200b", ""))
    text = text.rstrip("\x1a")  # the end-of-file mark of old Windows tools
    return text if text.endswith("\n") else text + "\n"
