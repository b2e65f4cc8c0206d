"""The files of a folder as parts, and which of them the user has named for a role."""

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from bench.datamodules.formats.files import NO_DATA, WHOLE_GRAPHS, may_hold_data, read_parts, suffix
from bench.datamodules.formats.part import Part
from bench.datamodules.own.manifest import MANIFESTS, ROLES, Manifest, role_of
from bench.datamodules.own.trained import Trained
from bench.datamodules.tables.names import hint
from bench.datamodules.tables.sheet import Sheet
from bench.errors import BenchError
from bench.watching import unwatched

MOST_FILES = 100
MOST_SPLIT_FILES, DEEPEST = 2000, 4


def data_files(folder: Path) -> list[Path]:
    """OGB and PyG keep them in `raw`."""
    files = sorted(filter(may_hold_data, folder.glob("*")))
    has_edges = any(role_of(path.name) == "edges" for path in files)
    return files if has_edges else files + sorted(filter(may_hold_data, folder.glob("raw/*")))


def entries(folder: Path) -> list[Path]:
    """Its files and folders, less hidden ones and those that only describe it."""
    found = (path for path in sorted(folder.iterdir()) if path.name.lower() not in MANIFESTS)
    return [path for path in found if not path.name.lower().startswith(NO_DATA)]


def split_files(folder: Path, depth: int = DEEPEST) -> Iterator[Path]:
    """Those in sub-folders that are called like a split, unless another graph lies there."""
    for inner in (
        path for path in entries(folder) if depth and os.access(path, os.R_OK) and path.is_dir()
    ):
        files = [*filter(may_hold_data, entries(inner))]
        if all(hint(path.name) != "edges" for path in files) and inner.name != "records":
            yield from (path for path in files if (hint(path.name) or hint(inner.name)) == "split")
            yield from split_files(inner, depth - 1)


class Contents:
    """A role is given by dataset.yaml, or by a file's having just the role's name.

    With `only`, those files are the graph, and not the whole folder.
    """

    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        trained: Trained | None,
        only: list[Path] | None = None,
    ) -> None:
        self.folder, self.manifest, self.trained = folder, manifest, trained
        self.paths, self.is_whole = only or data_files(folder), not only
        self._opened: dict[Any, list[Part]] = {}
        self._faults: dict[Path, BenchError] = {}
        self.given = {role: parts for role in ROLES if (parts := self._given(role)) is not None}

    def _given(self, role: str) -> list[Part] | None:
        file = getattr(self.manifest, role)
        is_none = file.model_fields_set == {"file"} and file.file is None
        if is_none and role not in ("edges", "labels"):
            return []
        is_gone = file.file and not (self.folder / file.file).exists()
        if self.trained and role == "labels" and (is_none or is_gone):
            return []  # as when dataset.yaml was copied from the graph that was trained on
        if role == "split" and file.file and not (self.folder / file.file).is_file():
            pattern = f"{file.file}/**/*" if (self.folder / file.file).is_dir() else file.file
            paths = sorted(self.folder.glob(os.path.relpath(self.folder / pattern, self.folder)))
            if found := [path for path in paths if may_hold_data(path)]:
                return [part for path in found for part in read_parts(path)]
        usual = [p for p in self.paths if p.parent == self.folder and role_of(p.name) == role]
        if not (found := [self.folder / file.file] if file.file else usual):
            return None
        if len(found) > 1:
            raise BenchError(
                f"{self.folder} has both {found[0].name} and {found[1].name}. Remove one, or "
                f"choose in dataset.yaml, as in `{role}: {found[0].name}`."
            )
        key = found[0], file.delimiter, file.encoding, file.sheet, role
        self._opened[key] = parts = read_parts(*key)
        if len(parts) == 1:
            return parts
        chosen = [
            part for part in parts if (part.key == file.sheet if file.sheet else part.hint == role)
        ]
        chosen = chosen or [part for part in parts if part.hint == "nodes" and not file.sheet]
        if len(chosen) != 1 and not (chosen and role == "split"):
            raise BenchError(
                f"{found[0]} holds {', '.join(part.key for part in parts) or 'no array'}. Name the "
                f"one that has the {role} with `sheet` in dataset.yaml."
            )
        return chosen

    @cached_property
    def parts(self) -> list[Part]:
        """Those of every file. One that cannot be read matters only if its role stays empty."""
        opened = {path: parts for (path, *_), parts in self._opened.items()}
        given = {str(part): part for parts in self.given.values() for part in parts}
        if len(self.paths) > MOST_FILES:
            if not {"edges", "labels"} <= self.given.keys():
                raise BenchError(
                    f"{self.folder} has more than {MOST_FILES} files of data. Name those of the "
                    "graph in dataset.yaml, as in `edges: my-file.csv`."
                )
        else:
            opened |= {path: self._look_at(path) for path in self.paths if path not in opened}
        return [given.get(str(part), part) for parts in opened.values() for part in parts]

    def _look_at(self, path: Path) -> list[Part]:
        try:
            with unwatched():  # a look does not make a file an input
                return read_parts(path)
        except BenchError as fault:
            self._faults[path] = fault
            return []

    def parts_below(self) -> list[Part]:
        """Those of the split files in sub-folders."""
        paths = islice(split_files(self.folder), MOST_SPLIT_FILES if self.is_whole else 0)
        return [part for path in paths if path not in self.paths for part in self._look_at(path)]

    def unread(self, used: list[Part]) -> list[str]:
        """The files, folders, arrays and sheets that have no part among these."""
        paths, names = {part.path for part in used}, {*map(str, used)}
        above = {parent for path in paths for parent in path.parents}
        folders = [
            own for own in sorted(above) if self.is_whole and own.is_relative_to(self.folder)
        ]
        found = [
            f"{path}{'/' if path.is_dir() else ''}"
            for folder in folders
            for path in entries(folder)
            if path not in paths | above
        ]
        found += [str(p) for p in self.parts if p.path in paths and str(p) not in names]
        pages = {own.content.name for own in used if isinstance(own.content, Sheet)}
        sheets = (f"{part.path} ({title})" for part in used for title in part.others)
        return list(dict.fromkeys([*found, *(own for own in sheets if own not in pages)]))

    def candidates(self, role: str) -> tuple[list[Part], bool]:
        """The parts that may have the role, and whether it was given to them."""
        if role in self.given:
            return self.given[role], bool(self.given[role])
        taken = [str(p) for other in ("edges", "split") for p in self.given.get(other, ())]
        return [part for part in self.parts if str(part) not in taken], False

    def is_given(self, role: str, part: Part) -> bool:
        return part in self.given.get(role, ())

    def is_wanted(self, role: str) -> bool:
        return role in self.given or role in self.manifest.model_fields_set

    def sheets(self, only_given: bool) -> list[Sheet]:
        parts = [p for own in self.given.values() for p in own] if only_given else self.parts
        return [part.content for part in parts if isinstance(part.content, Sheet)]

    def file(self, role: str, part: Part) -> Any:
        """What the format says of a part, unless dataset.yaml says otherwise."""
        file = getattr(self.manifest, role)
        unsaid = part.settings.keys() & type(file).model_fields.keys() - file.model_fields_set
        unsaid -= {"columns"} if role != part.role else set()
        return file.model_copy(update={name: part.settings[name] for name in unsaid})

    def entry(self, part: Part) -> dict[str, Any]:
        """How dataset.yaml names a part."""
        is_inside = part.path.is_relative_to(self.folder)
        entry = {"file": str(part.path.relative_to(self.folder) if is_inside else part.path)}
        return entry | ({"sheet": part.key} if part.key and not part.role else {})

    def raise_fault_of(self, role: str) -> None:
        for path, fault in self._faults.items():
            if hint(path.name) == role and path in self.paths:
                raise fault

    def missing(self, role: str) -> BenchError:
        self.raise_fault_of(role)
        if len(self.paths) == 1 and suffix(self.paths[0]) in WHOLE_GRAPHS:
            cause = f"{self.paths[0]} has no {role}. If another file has them, give the folder."
            return self._faults.get(self.paths[0], BenchError(cause))
        return BenchError(
            f"{self.folder} has no {role} file. Add {role}.csv, or name the file in dataset.yaml, "
            f"as in `{role}: my-file.csv`."
            + "".join(f" {fault}" for fault in [*self._faults.values()][:3])
        )
