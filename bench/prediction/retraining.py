"""Why the results in a folder do not spare `predict` the training."""

from collections.abc import Sequence

from bench.models.spec import without_draws
from bench.store.folder import ResultsFolder
from bench.store.records import Experiment, Record


def why_trained_again(
    now: Experiment, seeds: Sequence[int], records: Sequence[Record], folder: ResultsFolder
) -> str | None:
    """None if this model is new on this dataset, or only has further seeds to train."""
    same = [record.seed for record in records if record.experiment.identity == now.identity]
    if same:
        return "its records were stored without weights" if set(same) & set(seeds) else None
    earlier = [
        record.experiment
        for record in sorted(records, key=lambda record: record.created, reverse=True)
        if (record.experiment.dataset, record.experiment.model) == (now.dataset, now.model)
        and folder.weights_path(record.experiment, record.seed).exists()
    ]
    nearest = min(earlier, key=lambda then: len(_changes(then, now)), default=None)
    if nearest is None:
        return None
    changes = "; ".join(_changes(nearest, now)) or "its settings have changed"
    reason = f"since the weights in {folder.path} were stored, {changes}"
    if _has_other_data(nearest, now):
        reason += (
            ". To label a changed graph without training, keep a model with --save-model and "
            "apply it with --load-model"
        )
    return reason


def _has_other_data(then: Experiment, now: Experiment) -> bool:
    """The same files have another fingerprint when they are read otherwise."""
    before, after = then.flat_settings, now.flat_settings
    reading = "data.direction", "data.weighted", "data.task"
    return then.fingerprint != now.fingerprint and all(before[n] == after[n] for n in reading)


def _changes(then: Experiment, now: Experiment) -> list[str]:
    before, changes = then.flat_settings, []
    if _has_other_data(then, now):
        changes.append(f"the edges, features or labels of {now.dataset} have changed")
    if without_draws(then.revision) != without_draws(now.revision):
        changes.append("the code of the model or its loss has changed")
    return changes + [
        f"{name} has changed from {_spelt(before[name])} to {_spelt(value)}"
        for name, value in now.flat_settings.items()
        if before.get(name, value) != value
    ]


def _spelt(value: object) -> str:
    """As `--set` takes it."""
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if isinstance(value, bool | None) else str(value)
