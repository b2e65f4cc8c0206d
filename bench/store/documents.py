"""Parsing stored JSON, with a clear refusal of what is damaged or too new."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import from_json

from bench.errors import BenchError
from bench.store import older
from bench.store.records import FORMAT_VERSION, Details, Experiment, Record, Stored

Document = TypeVar("Document", bound=Stored)


class DamagedFile(BenchError):
    """A stored file that cannot be parsed."""


@contextmanager
def parsing(path: Path | str) -> Iterator[None]:
    """Turn whatever a bad or unreadable file raises into a message."""
    try:
        yield
    except (ValueError, KeyError, AttributeError, TypeError, RecursionError):
        raise DamagedFile(f"{path} is truncated or damaged") from None
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


class Parser:
    """The seeds of an experiment share one copy of it, which is most of a record's size."""

    def __init__(self) -> None:
        self._last: tuple[Any, Experiment | None] = None, None

    def validate(self, fields: dict[str, Any], kind: type[Document], path: Path | str) -> Document:
        """Refuses a document of a newer format."""
        own = kind.model_fields.get("format_version")
        newest = own.default if own else FORMAT_VERSION
        if (version := fields.get("format_version", newest)) > newest:
            raise BenchError(
                f"{path} has format version {version}, and this release reads up to "
                f"{newest}. Upgrade mlgcn-bench; the file was left untouched."
            )
        if kind in (Record, Details) and fields.get("format_version", 1) == 1:
            fields = older.scored(fields, fields.get("experiment", {}).get("task"))
        if experiment := fields.get("experiment"):
            if experiment != (last := self._last)[0]:
                last = self._last = experiment, Experiment.model_validate(experiment)
            fields["experiment"] = last[1]
        return kind.model_validate(fields)

    def read(self, path: Path | str, kind: type[Document]) -> Document:
        with parsing(path), open(path, "rb", buffering=0) as file:  # noqa: PTH123 (Path is slow)
            return self.validate(from_json(file.read()), kind, path)


def read_document(path: Path, kind: type[Document]) -> Document:
    return Parser().read(path, kind)
