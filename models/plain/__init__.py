"""Users' ordinary torch modules, as in PyG's examples. The suite uses only these names."""

from bench.models.plain.factories import settings_of, takes_any_setting, with_more
from bench.models.plain.hops import NotLocal
from bench.models.plain.rehearsal import confirm, examine
from bench.models.plain.shortcuts.deferred import NoShortcut
from bench.models.plain.unseen import why_tied_to_its_nodes
from bench.models.plain.wrapper import ModuleClassifier

__all__ = [
    "ModuleClassifier",
    "NoShortcut",
    "NotLocal",
    "confirm",
    "examine",
    "settings_of",
    "takes_any_setting",
    "why_tied_to_its_nodes",
    "with_more",
]
