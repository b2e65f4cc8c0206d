"""The user's own files behind a piece of code, found by reading its import statements."""

import ast
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import Distribution
from pathlib import Path

from bench.watching import unwatched

_PACKAGE = Path(__file__).parents[1]
_OURS = {_PACKAGE, *(_PACKAGE.resolve().parent / name for name in ("models", "datamodules"))}


def is_users(file: str | Path | None) -> bool:
    """Whether a file belongs neither to Python, to an installed package, nor to this suite."""
    if not file or not Path(file).is_file():
        return False
    path = Path(file).absolute()
    libraries = {Path(sys.prefix) / "lib", Path(sys.base_prefix) / "lib", *_OURS}
    if {"site-packages", "dist-packages"} & set(path.parts) or libraries & set(path.parents):
        return False
    return not any(path in _installed_in(folder) for folder in path.parents)


@cache
def _installed_in(folder: Path) -> frozenset[Path]:
    """The files that pip has put here, as under `--target`. An editable project has none."""
    infos = (Distribution.at(record.parent) for record in folder.glob("*.dist-info/RECORD"))
    with unwatched():
        return frozenset(folder / file for info in infos for file in info.files or ())


def import_statements(file: Path) -> Iterator[tuple[int, str]]:
    """What a file may import, anywhere in it: the number of leading dots, and the dotted name."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, OSError):
        return  # importing it will say what is wrong
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield node.level, f"{node.module}.{alias.name}" if node.module else alias.name
        elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
            called, name = ast.unparse(node.func).rpartition(".")[2], str(node.args[0].value)
            if called in ("import_module", "__import__") and re.fullmatch(r"\w+(\.\w+)*", name):
                yield 0, name


def files_of(name: str, folders: list[Path]) -> dict[str, Path]:
    """The user's files that importing `name` from the first fitting folder runs, by module."""
    parts = name.split(".")
    for folder in folders:
        found = {}
        for depth in range(1, len(parts) + 1):
            stem = folder.joinpath(*parts[:depth])
            for file in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py"):
                if file.is_file():
                    found[".".join(parts[:depth])] = file
        if found:
            return {module: file for module, file in found.items() if is_users(file)}
    return {}


def search_folders() -> list[Path]:
    # The console script, unlike `python -m`, leaves the working folder out of `sys.path`.
    return [*(Path(entry).absolute() for entry in sys.path), Path.cwd()]


def imported_files(file: Path, name: str = "") -> dict[str, Path]:
    """The user's files that `file`, the module `name`, imports directly or not, by module."""
    folders = [*([] if name else [file.parent]), *search_folders()]
    found = files_of(name, folders) if name else {}
    waiting = [(name, file), *found.items()]
    for importer, source in waiting:  # grows as it is walked
        package = importer.split(".")[: None if source.name == "__init__.py" else -1]
        for level, imported in import_statements(source):
            above = package[: len(package) - level + 1] if level else []
            for module, path in files_of(".".join([*above, imported]), folders).items():
                if module not in found:
                    found[module] = path
                    waiting.append((module, path))
    return found


def module_files(name: str) -> dict[str, Path]:
    """The file of an imported module and the user's files that it imports, by module."""
    file = getattr(sys.modules.get(name), "__file__", None)
    if not file or not Path(file).is_file():
        return {}
    if not is_users(file):
        return {name: Path(file)}
    importable = name in files_of(name, search_folders()) and name != "__main__"
    return {name: Path(file)} | imported_files(Path(file), name if importable else "")
