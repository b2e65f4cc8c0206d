"""LightningModules, layers and losses. The class of every built-in model imports from here."""

from typing import Any

from bench.lazy import lazy_exports


def _exports() -> dict[str, str]:
    from bench.models.catalog import MODELS

    targets = (str(spec.target).removeprefix(f"{__name__}.").split(":") for spec in MODELS.values())
    classes = {name: module for module, name in targets}
    return classes | dict.fromkeys(("NodeClassifier", "Output", "Term"), "base")


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return sorted(_exports())
    # Python asks here for submodules too, perhaps while the catalog is half imported.
    return lazy_exports(__name__, _exports() if name[:1].isupper() else {})(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_exports()})
