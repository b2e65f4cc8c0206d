"""Training stored trials again, to see whether their scores come back."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from statistics import mode
from typing import Any, Literal

from bench.datamodules.catalog import GROUPS
from bench.errors import BenchError, unknown_name
from bench.execute.executors import open_pool
from bench.execute.pool import Pool
from bench.execute.protocol import Progress
from bench.execute.resources import Resources
from bench.models.catalog import resolve_model
from bench.models.settings import TrainSettings
from bench.plan.examination import examined
from bench.plan.experiments import Job, with_own_loss
from bench.plan.overrides import split_names
from bench.plan.packs import Capacity, Pack, make_packs
from bench.plan.sources import Graphs
from bench.progress import RunProgress
from bench.report.rows import grouped
from bench.store.agreement import TOLERANCE, disagreement
from bench.store.records import Experiment, Failure, Record, TrialId


@dataclass(frozen=True)
class Verdict:
    record: Record
    status: Literal["same", "differs", "failed", "not run"]
    reason: str = ""


def choose_records(
    records: Sequence[Record],
    datasets: Sequence[str] | None = None,
    models: Sequence[str] | None = None,
    seeds: int | None = None,
    everything: bool = False,
) -> list[Record]:
    """Each matching experiment's seeds below `seeds`, or else its first seed.

    With no choice at all, a sample of those in which every dataset and every model appears.
    """
    chosen = _named(_named(records, "dataset", datasets), "model", models)
    chosen = [record for record in chosen if seeds is None or record.seed < seeds]
    if not chosen:
        raise BenchError("No stored record matches. Widen --datasets, --models or --seeds.")
    if seeds or everything:
        return chosen
    first: dict[str, Record] = {}
    for record in sorted(chosen, key=lambda record: record.seed):
        first.setdefault(record.experiment.identity, record)
    return list(first.values()) if datasets or models else _sample(list(first.values()))


def _named(records: Sequence[Record], kind: str, given: Sequence[str] | None) -> list[Record]:
    def names(record: Record) -> set[str]:
        return {getattr(record.experiment, field).lower() for field in (kind, f"{kind}_source")}

    wanted = {name.lower() for name in split_names(given)}
    if not wanted or "all" in wanted:
        return list(records)
    known = {name for record in records for name in names(record)}
    for name in sorted(wanted - known):  # so a user's graph wins over a group of its name
        if kind == "dataset" and (members := known.intersection(GROUPS.get(name, ()))):
            wanted |= members
        else:
            stored = sorted({getattr(record.experiment, kind) for record in records})
            raise unknown_name(f"stored {kind}", name, stored)
    return [record for record in records if names(record) & wanted]


def _sample(records: list[Record]) -> list[Record]:
    """Models take turns across the datasets; those left over run where they were quickest."""
    sample, turns = [], Counter[str]()
    for dataset in sorted({record.experiment.dataset for record in records}):
        candidates = (record for record in records if record.experiment.dataset == dataset)
        sample.append(min(candidates, key=lambda r: (turns[r.experiment.model], r.seconds)))
        turns[sample[-1].experiment.model] += 1
    for record in sorted(records, key=lambda record: record.seconds):
        if not turns[record.experiment.model]:
            sample.append(record)
            turns[record.experiment.model] += 1
    return sample


def rerun(
    chosen: Sequence[Record],
    stored: Sequence[Record],
    hardware: dict[str, Any],
    graphs: Graphs,
    tolerance: float = TOLERANCE,
) -> list[Verdict]:
    """A verdict on each of the `chosen` among the `stored` records. Nothing is stored."""
    recorded: dict[str, Any] = {"threads": mode(record.threads for record in chosen)}
    if all(record.device == "cpu" for record in chosen):
        recorded["devices"] = "cpu"
    given = {name: value for name, value in hardware.items() if value is not None}
    siblings = grouped(stored, lambda record: record.experiment.identity)
    verdicts: list[Verdict] = []
    for ranks, records in sorted(grouped(chosen, lambda record: record.ranks).items()):
        with open_pool(Resources.parse(recorded | given | {"ranks": ranks})) as pool:
            alone, capacity = [], pool.hardware.capacity
            packs: list[Pack] = []
            for identity, own in grouped(records, lambda r: r.experiment.identity).items():
                try:
                    job = stored_job(own[0].experiment, graphs)
                except BenchError as error:
                    verdicts += [Verdict(record, "not run", str(error)) for record in own]
                    continue
                alone.append((job, [record.seed for record in own if record.device == "cpu"]))
                packs += _gpu_packs(job, own, siblings[identity], capacity)
            packs += make_packs(alone, capacity)
            verdicts += _compare(packs, pool, {r.trial: r for r in records}, tolerance)
    return sorted(verdicts, key=lambda verdict: _order(verdict.record))


def stored_job(experiment: Experiment, graphs: Graphs) -> Job:
    """The job that a stored experiment came from, if its data and model are still the same."""
    graph, settings = graphs.of(experiment), experiment.settings
    spec = resolve_model(experiment.model_source).accepting(settings["model"])
    spec = with_own_loss(spec, TrainSettings.parse(settings["train"], "train"))
    job = Job(experiment, spec, graph, graphs.data_dir)
    with suppress(BenchError):  # code that no longer builds has changed, or fails when it is run
        job = replace(job, spec=examined(job))
    revisions = job.spec.full_revision, experiment.revision
    # A plain module's ends with the hash of its code. The rest says how the suite trained it.
    if len({own.rpartition("+")[2] if job.spec.is_plain else own for own in revisions}) > 1:
        code = " or ".join(filter(None, [experiment.model_source, job.own_loss]))
        raise BenchError(f"the code of {code} has changed since")
    return job


def _gpu_packs(
    job: Job, chosen: list[Record], siblings: list[Record], capacity: Capacity
) -> Iterator[Pack]:
    """A GPU rounds by the shape of a pack, so a trial trains with the seeds that it had beside it.

    Those have the same share of the pack's time. Other seeds stand in for any that left no record.
    """
    on_gpus = (record for record in chosen if record.device != "cpu")
    for seconds, size in dict.fromkeys((record.seconds, record.pack_size) for record in on_gpus):
        seeds = [own.seed for own in siblings if (own.seconds, own.pack_size) == (seconds, size)]
        taken = {own.seed for own in siblings}
        seeds += islice((seed for seed in count() if seed not in taken), max(size - len(seeds), 0))
        yield from make_packs([(job, sorted(seeds))], capacity, size)


def _order(record: Record) -> tuple[str, str, str, int]:
    return record.experiment.dataset, record.experiment.model, record.experiment.key, record.seed


def _compare(
    packs: list[Pack], pool: Pool, asked: dict[TrialId, Record], tolerance: float
) -> Iterator[Verdict]:
    pool.submit(packs)
    with RunProgress(packs) as progress:
        for pack, news in pool.events():
            if isinstance(news, Progress):
                progress.reached(pack, news.epoch)
                continue
            for outcome in news:
                new = outcome if isinstance(outcome, Failure) else outcome.record
                if (old := asked.get(new.trial)) is None:
                    continue
                if isinstance(new, Failure):
                    yield Verdict(old, "not run" if pack.refusal else "failed", new.reason)
                else:
                    difference = disagreement(old, new, tolerance)
                    yield Verdict(old, "differs" if difference else "same", difference or "")
            progress.finished(pack)
