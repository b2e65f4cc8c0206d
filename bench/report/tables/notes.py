"""The caption above a table and the notes under it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from bench.models import metrics as metric_catalog
from bench.report import names
from bench.report.statistics.comparison import Comparison
from bench.report.statistics.measures import PER_CENT
from bench.report.statistics.rows import Row, device_labels, grouped
from bench.report.statistics.significance import ALPHA, MIN_PAIRS
from bench.report.tables.advice import Advised
from bench.report.tables.published import origin_notes, pairing_notes
from bench.store.records import Experiment

LONGEST_REASON = 300
MOST_SPELT_OUT = 2


def usual_seeds(comparison: Comparison) -> int:
    """The number of seeds that most rows have."""
    counts = Counter(len(row.records) for row in comparison.rows if row.records)
    return max(counts, key=lambda seeds: (counts[seeds], seeds), default=0)


def caption(comparison: Comparison) -> str:
    if not any(row.records for row in comparison.rows):
        return "No finished trials."
    return f"{figures_shown(comparison)} {rules(comparison)}"


def figures_shown(comparison: Comparison) -> str:
    seeds = "seeds"
    if comparison.layout != "long":
        seeds = names.counted(usual_seeds(comparison), "seed")
    scores = [m for m in map(comparison.measure, comparison.metrics) if m.is_score]
    plain = [measure.title for measure in scores if measure.unit != PER_CENT]
    unit = f" in per cent (except {names.listed(plain)})" if plain else " in per cent"
    return (
        f"{names.SPLITS[comparison.view.split].title()} scores"
        f"{'' if plain and len(plain) == len(scores) else unit}, "
        f"mean{' ± sample sd' * comparison.deviations} over {seeds}."
    )


def rules(comparison: Comparison) -> str:
    rows = [row for row in comparison.rows if row.records]
    sized = any("/" in names.split_text(row.experiment) for row in rows)
    return (
        f"Split{' (train/validation/test)' if sized else ''}: {_rules(rows, names.split_text)}. "
        f"{_decisions(rows)}"
    )


def _decisions(rows: list[Row]) -> str:
    return f"Decision rule: {_rules(rows, names.decision_text)}."


def _rules(rows: list[Row], describe: Callable[[Experiment], str]) -> str:
    found = grouped(rows, lambda row: describe(row.experiment))
    if len(found) == 1:
        return next(iter(found))
    return "; ".join(f"{rule} for {_datasets(members)}" for rule, members in found.items())


def _datasets(rows: Iterable[Row]) -> str:
    return names.listed(row.dataset_name for row in rows)


def notes(comparison: Comparison) -> list[str]:
    return [*reading_notes(comparison), *statistics_notes(comparison), *trouble_notes(comparison)]


def footnotes(comparison: Comparison) -> Iterator[str]:
    """The notes that a paper must print: they explain its marks, or change what it shows."""
    rows = [row for row in comparison.rows if row.records]
    yield _decisions(rows)
    for note in (*_caveats(comparison), *_gap_notes(comparison, rows)):
        yield note.fact if isinstance(note, Advised) else note
    if any(c.mark for by_row in comparison.contrasts.values() for c in by_row.values()):
        yield (
            f"↑ better and ↓ worse than {comparison.baseline_name} (paired t-test, Holm's "
            f"correction, p < {ALPHA})."
        )
    if any(ranking.mean_ranks for ranking in comparison.rankings.values()):
        yield from _ranking_notes(comparison)
        methods = {row.method_name for row in comparison.rows}
        if any(0 < len(r.mean_ranks) < len(methods) for r in comparison.rankings.values()):
            yield "Mean rank leaves out the methods with a dash there, which lack some scores."


def direction_notes(comparison: Comparison) -> Iterator[str]:
    measures = map(comparison.measure, comparison.metrics)
    if lower := [m.title for m in measures if m.is_score and m.lower_is_better]:
        arrows = "; ↑ means better there too, not higher" * bool(comparison.baseline)
        yield f"Lower is better for {names.listed(lower)}{arrows}."


def _caveats(comparison: Comparison) -> Iterator[str]:
    rows, split = [row for row in comparison.rows if row.records], comparison.view.split
    yield from origin_notes(comparison)
    if winners := comparison.winners:
        used = (comparison.measure(row.experiment.metric or "micro_f1").title for row in winners)
        yield Advised(
            f"Where {names.listed(row.model_name for row in winners)} ran with several settings, "
            f"those with the best mean validation {names.listed(used)} are shown.",
            f"They are {'; '.join(row.name for row in winners)}.",
        )
    if any(map(names.uses_true_labels, comparison.metrics)):
        part = names.SPLITS[split]
        yield (
            f"† @topk uses {part} labels: each {part} node gets as many labels as it truly has. "
            "It is no fair estimate of performance."
        )
    if split == "val":
        yield "Scores are too good where validation nodes chose epochs, thresholds or settings."
    noise = grouped((r for r in rows if _steady_noise(r)), _steady_noise)
    for shares, noisy in noise.items():
        yield f"Noise was added to {_datasets(noisy)}: {shares}."
    for metric in comparison.metrics:
        records = (record for row in rows for record in row.records)
        versions = {r.own_metrics[metric].revision for r in records if metric in r.own_metrics}
        if len(versions) > 1:
            yield Advised(
                f"{comparison.measure(metric).title} was computed by {len(versions)} revisions "
                "of its code, so its scores may not be comparable.",
                "Run `python -m bench rescore --metrics FILE:CALLABLE` on each folder.",
            )


def _steady_noise(row: Row) -> str:
    """The noise that no label names, since all of the dataset's rows have it."""
    unnamed = {k: v for k, v in row.conditions.items() if k not in row.protocol}
    return names.settings_text({k: v for k, v in unnamed.items() if k.startswith("noise.")})


def reading_notes(comparison: Comparison) -> Iterator[str]:
    """What a reader needs in order to take the numbers rightly."""
    rows = [row for row in comparison.rows if row.records]
    yield from _caveats(comparison)
    yield from pairing_notes(comparison)
    if comparison.layout != "paper":  # there, the caption says so
        yield from direction_notes(comparison)
    elif scattered := _scattered(rows):
        yield (
            f"The scores of {names.listed(scattered)} are spread over several lines, as the "
            "settings differ between datasets. --best-on-val gives each model one line."
        )
    if usual := grouped((r for r in rows if r.experiment.metric), lambda r: r.experiment.metric):
        parts = (
            f"{comparison.measure(m or '').title} for {_datasets(own)}" for m, own in usual.items()
        )
        yield f"The usual metric is {'; '.join(parts)}."
    if single := [row for row in rows if row.experiment.task == "multiclass"]:
        facts = ["micro-F1 equals accuracy"] if "micro_f1" in comparison.metrics else []
        if {"ml-gcn", "partly-ml-gcn"} <= {row.model for row in single}:
            facts.append(
                "ML-GCN equals Partly ML-GCN at the same settings, as no node has two labels"
            )
        if facts:
            yield f"On single-label data ({_datasets(single)}), {', and '.join(facts)}."
    if mixed := [row for row in rows if row.protocol]:
        noise = ", noise" * any(key.startswith("noise.") for row in mixed for key in row.protocol)
        yield (
            f"On {_datasets(mixed)}, only rows with the same data{noise}, split and decision rule "
            "are compared."
        )
    if unseen := [row for row in rows if row.experiment.flat_settings.get("split.inductive")]:
        yield (
            f"Under an inductive split ({_datasets(unseen)}), validation and test nodes and their "
            "edges were absent during training, and test nodes during validation."
        )
    if uneven := [row for row in rows if not _covers_folds_evenly(row)]:
        yield (
            f"On {_datasets(uneven)}, the seeds do not test every fold equally often. "
            "Run a number of seeds that is a multiple of split.folds."
        )
    if comparison.unequal:
        yield _unequal_note(comparison)
    if names.SECONDS in comparison.metrics:
        yield "Seconds are one seed's share of the time that its pack took."
    if "peak_memory" in comparison.metrics:
        yield "Peak memory is that of the whole pack of seeds that trained together."
    yield from _gap_notes(comparison, rows)
    if comparison.by_device:
        hardware = device_labels(comparison.contents.records).items()
        if plain := [f"{label} is {name}" for (kind, name), label in hardware if label == kind]:
            yield f"Devices: {'; '.join(plain)}."


def _scattered(rows: list[Row]) -> list[str]:
    """The models of which no line has all the datasets that the model ran on."""
    return [
        model
        for model, own in grouped(rows, lambda row: row.model_name).items()
        if max(Counter(row.method_name for row in own).values()) < len({row.block for row in own})
    ]


def _gap_notes(comparison: Comparison, rows: list[Row]) -> Iterator[str]:
    """Figures that some records are too old to hold, and how to get them."""

    def remedy(row: Row, metric: str) -> str:
        known = metric_catalog.METRICS.get(metric)
        if len(row.values(metric)) == len(row.records):
            return ""
        if known and (known.task or row.experiment.task) != row.experiment.task:
            return ""  # it is not for this kind of data
        if not comparison.measure(metric).is_score:
            return "It was not measured when they were trained."
        if not all(record.split_sizes.get("val") for record in row.records):
            if comparison.view.split == "val":
                return "They have no validation nodes."
            if known and known.needs_validation:
                return ""
        if comparison.view.split == "val":
            return "Only test logits are stored, so it cannot be added for validation nodes."
        if row.published:
            return "A published set has no logits to compute it from; run those models yourself."
        own = "" if known else " --metrics FILE:CALLABLE"
        return (
            f"`python -m bench rescore --results DIR{own}` adds it from the stored logits, "
            "which an archive does not have."
        )

    gaps = [(row, m, why) for m in comparison.metrics for row in rows if (why := remedy(row, m))]
    for why, cases in grouped(gaps, lambda gap: gap[2]).items():
        metrics = names.listed(comparison.measure(metric).title for _, metric, _ in cases)
        models = names.listed(row.model_name for row, _, _ in cases)
        dashes = ", hence the dashes" * any(not row.values(metric) for row, metric, _ in cases)
        dashes *= comparison.layout == "paper"
        yield Advised(f"Some records of {models} lack {metrics}{dashes}.", why)


def _covers_folds_evenly(row: Row) -> bool:
    folds = row.experiment.settings.get("split", {}).get("folds") or 1
    tested = Counter(record.seed % folds for record in row.records)
    return len(tested) == folds and len(set(tested.values())) == 1


def _unequal_note(comparison: Comparison) -> str:
    """With the values if they are few, and else only the settings' names."""
    cases = [
        (row, key, values)
        for block, (row, *_) in grouped(comparison.rows, lambda row: row.block).items()
        for key, values in comparison.unequal.get(block, {}).items()
    ]

    def described(case: tuple[Row, str, dict[str, list[str]]]) -> str:
        parts = (
            f"{v} for {names.listed(map(comparison.view.model_name, m))}"
            for v, m in case[2].items()
        )
        return f"{case[1]} is {', and '.join(parts)}"

    alike = grouped(cases, described)
    if len(alike) <= MOST_SPELT_OUT:
        parts = (f"on {_datasets(case[0] for case in own)}, {text}" for text, own in alike.items())
        return f"The models were not trained alike: {'; '.join(parts)}."
    datasets = {row.dataset for row, _, _ in cases}
    everywhere = len(datasets) > 1 and datasets == {row.dataset for row in comparison.rows}
    where = "every dataset" if everywhere else _datasets(row for row, _, _ in cases)
    return (
        f"The models were not trained alike on {where}: they differ in "
        f"{names.listed(sorted(key for _, key, _ in cases))}. The report lists the values."
    )


def statistics_notes(comparison: Comparison) -> Iterator[str]:
    if comparison.baseline is None:
        if len({row.dataset for row in comparison.rows}) > 1:
            yield from _ranking_notes(comparison)
        return
    baseline = comparison.baseline_name
    if not any(comparison.contrasts.values()):
        yield f"No other model has a score to compare with {baseline}."
        return
    families = {
        metric: sum(contrast.p_holm is not None for contrast in contrasts.values())
        for metric, contrasts in comparison.contrasts.items()
    }
    if any(families.values()):
        sizes = ", ".join(
            f"{size} for {comparison.measure(m).title}" for m, size in families.items()
        )
        yield (
            f"↑ better and ↓ worse than {baseline} at p < {ALPHA}: two-sided t-test, paired by "
            f"seed, with Holm's correction over all of a metric's tests in this table ({sizes}). "
            "Intervals are not corrected. Not significant does not mean equal."
        )
        yield from _split_notes(comparison)
    verdicts = {c.verdict for by_row in comparison.contrasts.values() for c in by_row.values()}
    if verdicts & {"too few seeds", "no paired seeds"}:
        yield f"A test needs {MIN_PAIRS} seeds that both models ran on the same split."
    yield from _ranking_notes(comparison)


def _split_notes(comparison: Comparison) -> Iterator[str]:
    def reuse(row: Row) -> str:
        rule = row.experiment.settings.get("split", {})
        if rule.get("kind") == "kfold":
            return "folds"
        if rule.get("kind") == "published" and rule.get("val"):
            return "drawn"
        splits = len({record.split_digest for record in row.records})
        return "one" if splits == 1 else "few" if splits < len(row.records) else "fresh"

    tested = [
        row
        for row in comparison.rows
        if any(
            row in by_row and by_row[row].p_holm is not None
            for by_row in comparison.contrasts.values()
        )
    ]
    sentences = {
        "one": "Seeds on one fixed split ({}) measure only training noise.",
        "few": "Seeds that reuse a few fixed splits ({}) say nothing about other splits.",
        "fresh": "Splits of one graph ({}) share nodes, so a test speaks of that graph, "
        "not of new data.",
        "folds": "Folds of one graph ({}) share training nodes, so their scores are not "
        "independent, and p-values and intervals may be too small.",
        "drawn": "Seeds on fixed test nodes ({}) measure only training noise and the draw of "
        "validation nodes.",
    }
    for kind, rows in grouped(tested, reuse).items():
        yield sentences[kind].format(_datasets(rows))


def _ranking_notes(comparison: Comparison) -> Iterator[str]:
    every_dataset = dict.fromkeys(row.dataset for row in comparison.rows if row.records)
    rankings = comparison.rankings
    for datasets, metrics in grouped(rankings, lambda m: tuple(rankings[m].datasets)).items():
        subject = f"Mean rank on {names.listed(comparison.measure(m).title for m in metrics)}"
        left_out = [
            comparison.view.dataset_name(name) for name in every_dataset if name not in datasets
        ]
        if not datasets:
            yield f"{subject} needs two datasets that have the same two or more models."
        elif left_out:
            yield f"{subject} leaves out {names.listed(left_out)}, where scores are missing."


def trouble_notes(comparison: Comparison) -> Iterator[str]:
    """What is missing, failed or suspect."""
    view = comparison.view
    omissions = sorted(
        comparison.contents.omissions,
        key=lambda o: (view.dataset_order(o.dataset), view.model_order(o.model or "")),
    )
    for (model, reason), same in grouped(omissions, lambda o: (o.model, _gist(o.reason))).items():
        datasets = names.listed(view.dataset_name(omission.dataset) for omission in same)
        subject = f"{view.model_name(model)} declined" if model else "Not available:"
        yield f"{subject} {datasets}. {reason[:1].upper()}{reason[1:]}"

    failures = grouped(comparison.contents.failures, lambda failure: failure.experiment.identity)
    for row in comparison.rows:
        failed = failures.pop(row.experiment.identity, [])
        for reason, alike in grouped(failed, lambda failure: _gist(failure.reason)).items():
            seeds = names.listed(map(str, sorted(failure.seed for failure in alike)))
            yield f"Failed: {row.name}, {'seeds' if len(alike) > 1 else 'seed'} {seeds}: {reason}"

    warned = [(_gist(w), row) for row in comparison.rows for r in row.records for w in r.warnings]
    for warning, cases in grouped(warned, lambda case: case[0]).items():
        counts = Counter(row for _, row in cases)
        places = (
            f"{row.name}, {n} of {names.counted(len(row.records), 'seed')}"
            for row, n in counts.items()
        )
        yield f"Warning ({'; '.join(places)}): {warning}"


def _gist(message: str) -> str:
    """The first line of a message, as a sentence."""
    line = next(iter(message.strip().splitlines()), "No reason was stored").rstrip(" .:")
    return f"{line[:LONGEST_REASON]}…" if len(line) > LONGEST_REASON else f"{line}."
