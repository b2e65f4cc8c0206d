"""Whether two records of one trial say the same."""

from bench.store.records import Record

TOLERANCE = 1e-6  # of a score in 0 to 1; tables show 1e-3


def disagreement(first: Record, second: Record, tolerance: float = TOLERANCE) -> str | None:
    """The largest difference in words, with what else differs and may explain it."""
    ours, theirs = _scores(first), _scores(second)
    # A later release may add metrics, so only those that both have are compared.
    gaps = {name: abs(ours[name] - theirs[name]) for name in ours if name in theirs}
    if first.split_digest != second.split_digest:
        finding = "the splits differ"
    elif not gaps:
        finding = "they have no score in common"
    elif wide := [name for name, gap in gaps.items() if not gap <= tolerance]:
        worst = max(wide, key=gaps.__getitem__)
        finding = f"{worst} is {ours[worst]:.7f} against {theirs[worst]:.7f}"
    else:
        return None
    before, after = _circumstances(first), _circumstances(second)
    changes = [
        f"{name} {value} against {after[name]}"
        for name, value in before.items()
        if after.get(name, value) != value
    ]
    return f"{finding} ({'; '.join(changes)})" if changes else finding


def trial_name(record: Record) -> str:
    experiment = record.experiment
    return f"{experiment.model} on {experiment.dataset}, seed {record.seed} [{experiment.key}]"


def _scores(record: Record) -> dict[str, float]:
    return {
        f"{split} {metric}": value
        for split, scores in record.scores.items()
        for metric, value in scores.items()
    }


def _circumstances(record: Record) -> dict[str, object]:
    return {
        "device": record.device_name,
        "threads": record.threads,
        "ranks": record.ranks,
        "code": record.code_version,
        **record.libraries,
        **{f"the code of {name}": own.revision[:8] for name, own in record.own_metrics.items()},
    }
