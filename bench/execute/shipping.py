"""Taking a user's model files to a machine that does not have them."""

import importlib
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import packages_distributions
from pathlib import Path

from bench.execute.parcel import Parcel
from bench.models.catalog import ModelSpec
from bench.plugins import local_modules

NAMED_FILE = "named-file"  # no module can have this name


@dataclass(frozen=True)
class UsersCode:
    """Sources by their path below an import root. `named_file` is the model's, if it has one."""

    files: dict[str, bytes] = field(default_factory=dict)
    named_file: str | None = None

    @staticmethod
    def gather(spec: ModelSpec) -> "UsersCode":
        """Every imported module that is not installed. Planning has run the model once, so
        this includes what it imports inside functions."""
        if spec.is_built_in:
            return UsersCode()
        used = {module.__name__.partition(".")[0] for module in local_modules(spec.load_target())}
        staying = {*packages_distributions().keys() - used, "bench", "__main__", "__mp_main__"}
        files = {}
        for name, module in list(sys.modules.items()):
            path = Path(getattr(module, "__dict__", {}).get("__file__") or "")
            if name.partition(".")[0] not in staying and _is_users(path):
                ending = "/__init__.py" if path.name == "__init__.py" else ".py"
                files[name.replace(".", "/") + ending] = path.read_bytes()
        place = spec.target.rpartition(":")[0] if isinstance(spec.target, str) else ""
        if not place.endswith(".py"):
            return UsersCode(files)
        files[f"{NAMED_FILE}/{Path(place).name}"] = Path(place).read_bytes()
        return UsersCode(files, place)

    @contextmanager
    def unpacked(self, folder: Path, parcel: Parcel) -> Iterator[Parcel]:
        """Make the files importable from a new `folder`, and point the parcel at them."""
        if not self.files:
            yield parcel
            return
        folder.mkdir(mode=0o700)
        sys.path.insert(0, str(folder))
        try:
            for name, source in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(source)
            importlib.invalidate_caches()
            if self.named_file and parcel.model_source:
                copy = folder / NAMED_FILE / Path(self.named_file).name
                moved = parcel.model_source.replace(self.named_file, str(copy))
                parcel = replace(parcel, model_source=moved)
            yield parcel
        finally:
            sys.path.remove(str(folder))
            shutil.rmtree(folder, ignore_errors=True)


def _is_users(path: Path) -> bool:
    installed = {"site-packages", "dist-packages"} & set(path.parts) or any(
        path.is_relative_to(Path(prefix, "lib")) for prefix in (sys.prefix, sys.base_prefix)
    )
    return path.suffix == ".py" and not installed and path.is_file()
