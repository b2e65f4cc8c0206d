"""Reading the display names that `--names` gives."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

from bench.errors import BenchError

Names = Mapping[str, str] | str | Path | Sequence[str | Path]
_SECTIONS = ("datasets", "models", "metrics")
_FORM = "Write one `name: Display name` on each line."


def read_titles(given: Names | None) -> dict[str, str]:
    """From a mapping, or from YAML files and `NAME=TITLE` pairs, of which the later wins."""
    if isinstance(given, Mapping):
        return {str(name): str(title) for name, title in given.items()}
    titles: dict[str, str] = {}
    for item in [given] if isinstance(given, str | Path) else given or ():
        # The settings of a variant, in brackets, have equals signs too.
        parts = re.match(r"((?:\([^()]*\)|[^=])*)(=?)(.*)", str(item), re.DOTALL)
        name, equals, title = parts.groups() if parts else ("", "", "")
        if not equals or os.path.isfile(item):  # noqa: PTH113 (Path's raises on a long name)
            titles.update(_read_file(Path(item)))
        elif name.strip() and title.strip():
            titles[name.strip()] = title.strip()
        else:
            raise BenchError(f"--names {item} lacks one side. Write it as NAME=TITLE.")
    return titles


def _read_file(path: Path) -> dict[str, str]:
    def pairs(node: yaml.Node) -> Iterator[tuple[str, str, int]]:
        if not isinstance(node, yaml.MappingNode):
            raise BenchError(f"{path}, line {node.start_mark.line + 1}: no names here. {_FORM}")
        for key, value in node.value:
            line = key.start_mark.line + 1
            if node is document and key.value in _SECTIONS:
                yield from pairs(value)
            elif all(isinstance(n.value, str) and n.value.strip() for n in (key, value)):
                yield key.value.strip(), value.value.strip(), line
            else:
                raise BenchError(f"{path}, line {line}: this is not a name and a text. {_FORM}")

    try:  # as nodes, whose values stay text: 2020 and No are names too
        document = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise BenchError(
            f"Cannot read {path}: {error.strerror}. Give --names a YAML file, or NAME=TITLE."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BenchError(f"{path}, line {line}: {error.problem}. {_FORM}") from None
    except (yaml.YAMLError, RecursionError):
        raise BenchError(f"{path} is not YAML text. Save it as UTF-8.") from None
    if document is None:
        raise BenchError(f"{path} holds no names. {_FORM}")
    titles: dict[str, str] = {}
    for name, title, line in pairs(document):
        if titles.setdefault(name, title) != title:
            raise BenchError(f"{path}, line {line}: {name} has a name already. Keep one.")
    return titles
