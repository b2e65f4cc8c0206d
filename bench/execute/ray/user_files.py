"""Taking a user's model and loss to a machine that does not have them."""

import importlib
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import packages_distributions
from pathlib import Path

from bench.plan.experiments import Job
from bench.plugins import brought_in, load_module, relocated
from bench.plugins.digest import defining_module
from bench.plugins.sources import is_users, module_files


@dataclass(frozen=True)
class UserFiles:
    """Sources by their path below an import root.

    `modules` has, for each file that was named by its path, its module among `files`.
    """

    files: dict[str, bytes] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def gather(job: Job) -> "UserFiles":
        """Every imported module that is not installed. Planning has run the model once, so
        this includes what it imports inside functions."""
        targets = [None if job.spec.is_built_in else job.spec.target, job.own_loss]
        named = {
            t.rpartition(":")[0]: load_module(t).__name__ for t in targets if isinstance(t, str)
        }
        modules = [*named.values(), *(defining_module(t) for t in targets if callable(t))]
        if not modules:
            return UserFiles()
        paths = {name: path for module in modules for name, path in module_files(module).items()}
        used = {name.partition(".")[0] for name in paths}
        staying = {*packages_distributions().keys() - used, "bench", "__main__", "__mp_main__"}
        for name, imported in (brought_in | sys.modules).items():
            paths.setdefault(name, Path(getattr(imported, "__dict__", {}).get("__file__") or ""))
        files = {
            name.replace(".", "/") + ("/__init__.py" if path.stem == "__init__" else ".py"): (
                path.read_bytes()
            )
            for name, path in paths.items()
            if name.partition(".")[0] not in staying and path.suffix == ".py" and is_users(path)
        }
        return UserFiles(
            files, {place: name for place, name in named.items() if place.endswith(".py")}
        )

    @contextmanager
    def unpacked(self, folder: Path) -> Iterator[None]:
        """Make the files importable from a new `folder`."""
        if not self.files:
            yield
            return
        folder.mkdir(mode=0o700)
        sys.path.insert(0, str(folder))
        try:
            for name, source in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(source)
            importlib.invalidate_caches()
            with relocated(self.modules):
                yield
        finally:
            sys.path.remove(str(folder))
            shutil.rmtree(folder, ignore_errors=True)
