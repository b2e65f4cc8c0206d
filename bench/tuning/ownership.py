"""`tune` replaces a config only if it wrote it, and nobody has edited it since."""

import hashlib
import os
from pathlib import Path
from typing import Any

import yaml

from bench.errors import BenchError
from bench.plan.config import read_yaml
from bench.plan.overrides import Loader
from bench.store.files import replace_file

HEADER = "# Settings that `tune` chose on validation nodes; `tuning` records the search.\n"
_CHECKSUM = "# Checksum {}: once edited, this file is no longer replaced.\n"


class _Dumper(yaml.SafeDumper):
    """Quotes what our loader would take for a number, and repeats values instead of linking."""

    yaml_implicit_resolvers = Loader.yaml_implicit_resolvers

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(document: dict[str, Any]) -> str:
    body = yaml.dump(
        document, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True
    )
    return HEADER + _CHECKSUM.format(hashlib.sha256(body.encode()).hexdigest()[:16]) + body


def check_output(path: Path) -> None:
    """Refuse to lose an edit."""
    if not os.path.lexists(path):
        if not next(place for place in path.absolute().parents if os.path.lexists(place)).is_dir():
            raise BenchError(f"{path} lies in a file. Change --output or --results.")
        return
    try:
        document, text = read_yaml(path), path.read_text(encoding="utf-8-sig")
    except (BenchError, ValueError):
        document, text = {}, ""
    if "tuning" not in document:
        raise BenchError(f"--output {path} exists, and `tune` did not write it. Name another file.")
    if text != _text(document):
        raise BenchError(
            f"{path} may have been edited after `tune` wrote it. Name another --output, or delete "
            "the file. Finished trials are stored, and are not run again."
        )


def write_own_config(path: Path, document: dict[str, Any]) -> None:
    check_output(path)  # again, since a search takes hours
    replace_file(path, _text(document).encode())
