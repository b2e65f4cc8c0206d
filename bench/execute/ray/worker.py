"""A worker that is a Ray actor. Retries are the pool's, so Ray's own are off."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import cloudpickle
import ray
from ray.exceptions import ActorUnavailableError, RayError, RayTaskError
from ray.util import placement_group, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

import bench
from bench.execute.protocol import (
    Outcome,
    Progress,
    ResourcesUnavailable,
    Task,
    TaskError,
    WorkerLost,
)
from bench.execute.ray.actor import WorkerActor
from bench.execute.ray.user_files import UserFiles
from bench.plan.experiments import Job
from bench.plan.packs import Pack

PLACEMENT_SECONDS = 10


class ObjectCache:
    """Puts each graph, and each user's model, into Ray's object store once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._graphs: dict[Any, Any] = {}
        self._code: dict[Any, Any] = {}

    def references(self, job: Job) -> dict[str, Any]:
        model = job.spec.source, job.own_loss, job.experiment.revision
        with self._lock:
            if job.graph not in self._graphs:  # as bytes: Ray would make its arrays read-only
                self._graphs[job.graph] = ray.put(cloudpickle.dumps(job.graph))
            if model not in self._code:
                self._code[model] = ray.put(UserFiles.gather(job))
            return {"graph": self._graphs[job.graph], "code": self._code[model]}


class Reservations:
    """Each worker's place in the cluster.

    Ray puts a fraction of a GPU on the fullest card that has room, which leaves other cards idle.
    So the workers of one device reserve a whole card together, and take their fractions of that.
    """

    def __init__(self, share: dict[str, float]) -> None:
        self.share = share
        self._holders: dict[Any, tuple[Any, set[object]]] = {}  # a group, and who is in it

    def take(self, device: str, worker: object) -> Any:
        is_card = "GPU" in self.share
        if (key := device if is_card else worker) not in self._holders:
            self._holders[key] = placement_group([{"GPU": 1} if is_card else self.share]), set()
        group, workers = self._holders[key]
        workers.add(worker)
        return group

    def release(self, worker: object) -> None:
        for key, (group, workers) in list(self._holders.items()):
            workers.discard(worker)
            if not workers:
                del self._holders[key]
                remove_placement_group(group)


class RayWorker:
    """Reserves its share of the cluster first, since an actor would wait for it forever."""

    def __init__(
        self, reservations: Reservations, objects: ObjectCache, device: str, threads: int
    ) -> None:
        self._reservations, self._share, self._objects = reservations, reservations.share, objects
        self._arguments = device.startswith("cuda"), threads, bench.__version__
        self._lock = threading.Lock()
        self._killed = False
        self._place = reservations.take(device, self)
        self._actor: Any = None

    def wait_until_ready(self) -> None:
        with self._losses():
            if self._actor is None:
                self._wait_for_placement()
            ray.get(self._call(lambda: self._started().get_ready.remote()))

    def train(self, pack: Pack, report: Callable[[Progress], None]) -> list[Outcome] | TaskError:
        with self._losses():
            request = Task.of(pack), self._call(lambda: self._objects.references(pack.job))
            for reference in self._call(lambda: self._actor.train.remote(*request)):
                if not isinstance(answer := ray.get(reference), Progress):
                    return answer
                report(answer)
        raise WorkerLost("The worker ended without an answer.")

    def kill(self) -> None:
        with self._lock:
            if not self._killed:
                self._killed = True
                if self._actor is not None:
                    ray.kill(self._actor)
                self._reservations.release(self)

    def _call(self, request: Callable[[], Any]) -> Any:
        """After `kill` Ray may be shut down, and a call to it would start a new instance."""
        with self._lock:
            if self._killed:
                raise WorkerLost("The worker was ended.")
            return request()

    def _wait_for_placement(self) -> None:
        deadline = time.monotonic() + PLACEMENT_SECONDS
        while self._call(lambda: ray.util.placement_group_table(self._place))["state"] != "CREATED":
            if time.monotonic() > deadline:
                share = " and ".join(f"{amount:g} {kind}" for kind, amount in self._share.items())
                raise ResourcesUnavailable(
                    f"The Ray cluster has had no {share} free for {PLACEMENT_SECONDS} s."
                )
            time.sleep(0.1)

    def _started(self) -> Any:
        self._actor = self._actor or (
            ray.remote(WorkerActor)
            .options(
                num_cpus=self._share.get("CPU", 0),
                num_gpus=self._share.get("GPU", 0),
                scheduling_strategy=PlacementGroupSchedulingStrategy(self._place),
            )
            .remote(*self._arguments)
        )
        return self._actor

    @contextmanager
    def _losses(self) -> Iterator[None]:
        try:
            yield
        except RayError as error:
            raise WorkerLost(f"The worker died ({describe_ray_error(error)}).") from None


def describe_ray_error(error: RayError) -> str:
    """Ray's messages run to a page. The cause is in the last line."""
    if isinstance(error, ActorUnavailableError):
        return "it or its node no longer answers"
    cause = error.cause if isinstance(error, RayTaskError) else error
    lines = str(cause).strip().splitlines() or [""]
    return f"{type(cause).__name__}: {lines[-1].strip().split('. ')[0].rstrip('.')}"
