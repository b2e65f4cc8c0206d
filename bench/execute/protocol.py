"""What a pool and its workers say to each other."""

import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import cloudpickle

from bench.datamodules.graph import Graph
from bench.models.catalog import resolve_model
from bench.models.spec import Traits
from bench.plan.packs import Pack
from bench.store.folder import Trial
from bench.store.records import Curve, Failure

Outcome = Trial | Failure


@dataclass(frozen=True)
class Task:
    """A pack on its way to a worker. Its graph travels apart, since packs share graphs.

    A user's model goes by its `model_source`: what its file defines may not unpickle.
    """

    pickled: bytes
    model_source: str | None
    traits: Traits
    known_files: frozenset[bytes]  # the user's files that the experiment's revision covers

    @staticmethod
    def of(pack: Pack) -> "Task":
        spec = pack.job.spec
        spec.check_unchanged()
        by_name = isinstance(spec.target, str) and not spec.is_built_in
        emptied: dict[str, Any] = {"graph": None, "spec": None if by_name else spec}
        # PyG gives a script's layers methods from generated modules, which no worker can import.
        for name in [name for name in sys.modules if name.startswith("__main___")]:
            cloudpickle.register_pickle_by_value(sys.modules[name])
        pickled = cloudpickle.dumps(replace(pack, job=replace(pack.job, **emptied)))
        known = frozenset((spec.sources | spec.more_sources).values())
        return Task(pickled, spec.source if by_name else None, spec.traits, known)

    def load(self, graph: Graph) -> Pack:
        pack = pickle.loads(self.pickled)
        spec = pack.job.spec
        if self.model_source:
            experiment = pack.job.experiment
            spec = resolve_model(self.model_source).accepting(experiment.settings["model"])
        return replace(
            pack, job=replace(pack.job, spec=replace(spec, traits=self.traits), graph=graph)
        )


@dataclass(frozen=True)
class Progress:
    """The epoch that a pack has reached, and each seed's curve points since its last report."""

    epoch: int
    curves: dict[int, dict[str, Curve]]


@dataclass(frozen=True)
class TaskError:
    """A pack raised an exception."""

    reason: str
    traceback: str = ""
    out_of_memory: bool = False
    ends_worker: bool = False


class WorkerLost(Exception):
    """A worker died, or was killed."""


class ResourcesUnavailable(WorkerLost):
    """What a worker needs is gone, or is in use by others."""


class Worker(Protocol):
    """Trains one pack at a time. `kill` comes from another thread than the other calls."""

    def wait_until_ready(self) -> None:
        """Called before each pack. No time limit counts it, and a loss here is not the pack's."""

    def train(
        self, pack: Pack, report: Callable[[Progress], None]
    ) -> list[Outcome] | TaskError: ...

    def kill(self) -> None:
        """End the worker, so that a waiting call raises `WorkerLost`."""
