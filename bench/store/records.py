"""What is stored about an experiment and each of its seeds."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from bench.store import older

FORMAT_VERSION = 2
UNSAVED = "has no weights saved"  # how that warning of a record starts
TrialId = tuple[str, int]  # an experiment's identity, and a seed


class Stored(BaseModel):
    """An immutable JSON document. Fields added by a later release of a format are kept."""

    model_config = ConfigDict(frozen=True, extra="allow", protected_namespaces=())

    def encoded(self, indent: int | None = 1) -> bytes:
        return self.model_dump_json(indent=indent).encode() + b"\n"


class Experiment(Stored):
    """A dataset, a model and resolved settings.

    Attributes:
        key: its name in paths, tables and W&B: the `identity` that it was first stored under.
        dataset_source, model_source: what to pass to `--datasets` and `--models` to load them.
        settings: by section (`data`, `split`, `noise`, `model`, `train`, `decision`,
            `synthetic`), every value, default or not.
        metric: the dataset's usual metric, if it names one. Tables show it first.
    """

    key: str
    dataset: str
    model: str
    task: str
    dataset_source: str
    model_source: str
    fingerprint: str
    revision: str
    settings: dict[str, dict[str, Any]]
    metric: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _bring_up_to_date(cls, fields: Any) -> Any:
        return older.experiment(fields)

    @cached_property
    def identity(self) -> str:
        """A hash of the data, the code and all settings. Trials are reused and pooled by it."""
        settings = self.flat_settings
        # These two only ask: the task and the revision hold the answers.
        settings.pop("data.task", None)
        settings.pop("train.shortcuts")
        # The revision covers the code of a user's loss, in whichever folder it lies.
        settings["train.loss"] = re.split(r"[/\\]", settings["train.loss"])[-1]
        code = [self.model, self.revision]
        content = json.dumps([self.dataset, self.fingerprint, code, settings], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def model_copy(self, **options: Any) -> Self:
        copy = super().model_copy(**options)
        vars(copy).pop("identity", None)  # it was worked out for the original
        return copy

    @property
    def flat_settings(self) -> dict[str, Any]:
        """Settings by their dotted keys, as `--set` takes them."""
        return {
            f"{section}.{name}": value
            for section, values in self.settings.items()
            for name, value in values.items()
        }


def stored_keys(experiments: Iterable[Experiment]) -> dict[str, str]:
    """By identity, the key that further trials go under. Never one that two identities share."""
    identities = defaultdict(set)
    for experiment in experiments:
        identities[experiment.key].add(experiment.identity)
    return {own.pop(): key for key, own in sorted(identities.items()) if len(own) == 1}


class Slice(Stored):
    """The test scores of some nodes or labels.

    Attributes:
        by: `degree`, which divides the nodes, or `frequency`, which divides the labels.
        name: the degrees, such as `3–5`; or `head`, `middle` or `tail`.
        size: its test nodes, or its labels.
    """

    by: str
    name: str
    size: int
    scores: dict[str, float]


class OwnMetric(Stored):
    """A user's metric. `revision` is a hash of its source."""

    source: str
    revision: str
    lower_is_better: bool = False


class OfTrial(Stored):
    """A document about one seed of an experiment."""

    format_version: int = FORMAT_VERSION
    experiment: Experiment
    seed: int

    @property
    def trial(self) -> TrialId:
        return self.experiment.identity, self.seed


class Record(OfTrial):
    """One finished seed.

    Attributes:
        scores: by split (`val`, `test`), then by metric, in 0 to 1. Undefined scores are absent.
        val_loss: the plain cross-entropy on validation nodes.
        threshold: the probability chosen on validation nodes; None without them, and for
            single-label data.
        labels_left_out: by split, the labels that the ranking metrics could not use.
        epochs, selected_epoch: how many were trained and which was tested, counted from 1.
        seconds: this seed's share of its pack's time.
        device, device_name: `cpu` or `cuda`, and the hardware's own name.
        ranks: the devices that trained it together.
        parameters: how many numbers the optimiser trained.
        peak_memory: in bytes, the most that the whole pack took of its device.
        slices: from low degrees to high, and then from frequent labels to rare ones.
        own_metrics: by name, what `rescore` computed the user's own scores with.
        late_files: by path, a hash of each file that a user's model read only once it trained.
    """

    split_digest: str
    split_sizes: dict[str, int]
    scores: dict[str, dict[str, float]]
    threshold: float | None
    labels_left_out: dict[str, int]
    epochs: int
    selected_epoch: int
    seconds: float
    device: str
    device_name: str
    threads: int
    ranks: int = 1
    pack_size: int
    libraries: dict[str, str]
    code_version: str
    created: str
    warnings: list[str] = []
    parameters: int | None = None
    peak_memory: int | None = None
    slices: tuple[Slice, ...] = ()
    own_metrics: dict[str, OwnMetric] = {}
    late_files: dict[str, str] = {}
    val_loss: float | None = None


class Curve(Stored):
    """Values at epochs counted from 1."""

    epochs: list[int]
    values: list[float]


class ByLabel(Stored):
    """Each label's test scores under the decision rule, in 0 to 1.

    Attributes:
        support: the test nodes that have the label.
        ap: None where all test nodes have the label, or none does.
        confusion: on single-label data, a (true class, predicted class, nodes) for each pair
            that occurs.
    """

    support: list[int]
    precision: list[float]
    recall: list[float]
    f1: list[float]
    ap: list[float | None]
    confusion: list[tuple[int, int, int]] = []


class Details(Stored):
    """What figures need of one seed. It lies beside the record.

    Attributes:
        curves: `train/loss`, its terms `train/loss_fit`, `train/loss_node` and
            `train/loss_label` (before λ), `val/loss`, `val/micro_f1` and `val/macro_f1`.
        label_counts: training nodes with each label.
        label_f1: each label's test F1 under the decision rule.
        compared_labels: indices of the most frequent training labels, at most 50.
        label_similarity: cosine similarity of those labels' embeddings, if the model has any.
        label_cooccurrence: training nodes that have both labels, beside `label_similarity`.
    """

    format_version: int = FORMAT_VERSION
    curves: dict[str, Curve]
    label_names: list[str]
    label_counts: list[int]
    label_f1: list[float]
    compared_labels: list[int] = []
    label_similarity: list[list[float]] | None = None
    label_cooccurrence: list[list[int]] | None = None
    by_label: ByLabel | None = None

    @property
    def lacks_by_label(self) -> bool:
        return self.by_label is None or all(ap is None for ap in self.by_label.ap)


class Added(Stored):
    """Test scores that were computed for a record afterwards. The record stays as it is.

    Attributes:
        created: the record's, so that these are never taken for those of a later training.
    """

    format_version: int = FORMAT_VERSION
    key: str
    seed: int
    created: str
    scores: dict[str, float] = {}
    own_metrics: dict[str, OwnMetric] = {}
    slices: tuple[Slice, ...] = ()
    by_label: ByLabel | None = None

    def up_to_date(self, record: Record) -> "Added":
        if self.format_version > 1:
            return self
        return Added(**older.scored(self.model_dump(), record.experiment.task))

    def to(self, record: Record) -> Record:
        """The record as readers see it."""
        test = record.scores.get("test", {}) | self.scores
        later = {"own_metrics": record.own_metrics | self.own_metrics, "slices": self.slices}
        changes = {name: value for name, value in later.items() if value}
        return record.model_copy(update={"scores": record.scores | {"test": test}, **changes})


class Failure(OfTrial):
    """A seed that did not finish. It never counts as done."""

    reason: str
    traceback: str = ""


class Omission(Stored):
    """A dataset that could not be had (`model` is None), or a model that declined one."""

    format_version: int = FORMAT_VERSION
    dataset: str
    model: str | None = None
    reason: str


class Asked(Stored):
    """What a command knew of an experiment, and its records cannot tell.

    Attributes:
        code: by name, a hash of each thing that its revision joins into one: the model's code, a
            user's loss, and the files that they read on this graph.
        departures: the settings that are not at the config's or the constructor's own values.
        is_candidate: whether only a search asked for it.
    """

    code: dict[str, str]
    departures: list[str] = []
    is_candidate: bool = False


class Search(Stored):
    """The candidates of a model on a dataset.

    Attributes:
        candidates: their identities in order. A small space gives some of them twice.
        space: by dotted key, a range or a list.
        seeds: how many were asked for.
    """

    candidates: list[str]
    space: dict[str, Any]
    objective: str
    seeds: int

    @property
    def key(self) -> str:
        """The same for a longer list, or more seeds."""
        content = json.dumps([self.candidates[0], self.space, self.objective], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]


class Command(Stored):
    """An entry of a folder's manifest: the experiments that were run together, by identity."""

    format_version: int = FORMAT_VERSION
    time: str
    experiments: dict[str, Asked]
    searches: list[Search] = []


class LabelNames(Stored):
    """What a dataset's labels are called now. A new name changes no score, and so no identity."""

    format_version: int = FORMAT_VERSION
    names: list[str]
