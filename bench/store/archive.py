"""Archives: a finished run's records in one compact file, to which no command adds."""

import gzip
import os
import zlib
from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json

from bench.errors import BenchError
from bench.store.documents import DamagedFile, Parser, parsing
from bench.store.files import create_file, replace_file
from bench.store.records import Command, Failure, Omission, Record, Stored, TrialId

ARCHIVE = "records.jsonl.gz"
PUBLISHED = "published"
_KINDS: dict[str, type[Stored]] = {
    kind.__name__.lower(): kind for kind in (Record, Failure, Omission, Command)
}


def is_archive(folder: Path) -> bool:
    return os.path.lexists(folder / ARCHIVE) and not is_run(folder)


def is_published(folder: Path) -> bool:
    """Whether this is the folder that holds a checkout's archives."""
    named = folder.resolve().name == PUBLISHED
    return named and any(folder.glob(f"*/{ARCHIVE}")) and not is_run(folder)


def is_run(folder: Path) -> bool:
    """A folder that a run wrote to stays a run's, whatever else its user keeps there."""
    return os.path.lexists(folder / "records")


def refuse_archived(folder: Path) -> None:
    """For commands that store results: they neither change an archive nor count it as done."""
    real = Path(os.path.realpath(folder))
    if is_archive(real):
        finding = f"{folder} holds archived results ({ARCHIVE})"
    elif any(map(is_published, (real, *real.parents))):
        finding = f"{folder} lies among the archived results of {PUBLISHED}/"
    else:
        return
    raise BenchError(
        f"{finding}, which nothing is added to. Name another --results. To build on an archive, "
        "`merge` it into that folder first."
    )


def read_archive(folder: Path) -> list[Stored]:
    """The documents in `folder`'s archive: all of them, or an error."""
    path, parser = folder / ARCHIVE, Parser()
    try:
        with parsing(path):
            return [_parse(line, path, parser) for line in _unpack(path).splitlines()]
    except DamagedFile as damage:
        raise BenchError(f"{damage}. Restore it from a copy, or from git.") from None


def archived_trials(folder: Path) -> set[TrialId]:
    """The trials that replacing `folder`'s archive could lose."""
    try:
        documents = read_archive(folder) if is_archive(folder) else []
    except BenchError:  # a damaged archive may be replaced
        return set()
    return {d.trial for d in documents if isinstance(d, Record)}


def _unpack(path: Path) -> bytes:
    try:
        text = gzip.decompress(path.read_bytes())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError from error
    if not text:  # gzip takes an empty file for a whole one
        raise ValueError
    return text


def _parse(line: bytes, path: Path, parser: Parser) -> Stored:
    [(kind, fields)] = from_json(line).items()
    document = parser.validate(fields, _KINDS.get(kind, Stored), path)  # a newer format first
    if kind not in _KINDS:
        raise ValueError(kind)
    return document


def write_archive(folder: Path, documents: list[Stored], replace: bool = False) -> Path:
    """Write a line for each document."""
    if any(folder.glob("[!.]*")) and not is_archive(folder):
        raise BenchError(f"{folder} holds other files. Give an archive a folder of its own.")
    if any(map(is_archive, outer := folder.resolve().parents)) and any(map(is_published, outer)):
        raise BenchError(f"{folder} lies inside a published archive. Name another folder.")
    names = {kind: name for name, kind in _KINDS.items()}
    text = "".join(f'{{"{names[type(d)]}":{d.model_dump_json()}}}\n' for d in documents)
    path, content = folder / ARCHIVE, gzip.compress(text.encode(), mtime=0)
    if create_file(path, content) or _holds(folder, documents):  # as when it is run again
        return path
    if not replace:
        raise BenchError(f"{path} exists. Name another folder, or add --replace.")
    replace_file(path, content)
    return path


def _holds(folder: Path, documents: list[Stored]) -> bool:
    with suppress(BenchError):
        return read_archive(folder) == documents
    return False
