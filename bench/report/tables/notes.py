"""The caption above a table, and the notes that change how its numbers are read."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from bench.models.catalog import MODELS
from bench.models.metrics import METRICS
from bench.report import names
from bench.report.comparison import Comparison
from bench.report.names import listed
from bench.report.rows import Row, device_labels, grouped
from bench.report.sources import PUBLISHED_SETS
from bench.report.statistics import ALPHA
from bench.report.view import COSTS, PER_CENT
from bench.store.records import Experiment

MOST_NOTES = 4
MOST_OF_A_KIND = 2
LONGEST_REASON = 300
RESCORE = "`python -m bench rescore` adds them to a run's older records, though not to an archive."


class Note(NamedTuple):
    """A paper's reader gets the fact. The advice is for its author."""

    fact: str
    advice: str = ""
    whole: str = ""  # of several notes in one, where each fact is followed by its advice

    def __str__(self) -> str:
        return self.whole or f"{self.fact} {self.advice}".strip()


def usual_seeds(rows: Iterable[Row], in_a_tie: int = 0) -> int:
    """The number of seeds that most rows have."""
    counts = Counter(len(row.records) for row in rows)
    return max(counts, key=lambda seeds: (counts[seeds], seeds == in_a_tie, seeds), default=0)


def _datasets(rows: Iterable[Row]) -> str:
    return listed(row.dataset_name for row in rows)


def _rules(rows: list[Row], describe: Callable[[Experiment], str]) -> str:
    found = grouped(rows, lambda row: describe(row.experiment))
    if len(found) == 1:
        return next(iter(found))
    return "; ".join(f"{rule} for {_datasets(members)}" for rule, members in found.items())


def how_tuned(rows: list[Row]) -> str:
    """What most rows had, and then the others."""

    def budget(row: Row) -> str:
        if not row.tuning:
            return "no search"
        objective = row.tuning.search.objective
        is_usual = objective == (row.experiment.metric or "micro_f1")
        by = "" if is_usual else f" by {names.metric_name(objective)}"
        return names.counted(row.tuning.count, "candidate") + by

    def which(own: list[Row]) -> str:
        others = [row for row in rows if row not in own]
        for name in "method", "block_name":
            if {getattr(r, name) for r in own}.isdisjoint(getattr(r, name) for r in others):
                return listed(getattr(row, name) for row in own)
        return listed(row.name for row in own)

    budgets = grouped((row for row in rows if row.tuning or not row.published), budget)
    usual = max(budgets, key=lambda text: (text != "no search", len(budgets[text])))
    rest = "".join(f"; {text} for {which(own)}" for text, own in budgets.items() if text != usual)
    return f"{usual}, chosen on each split's validation nodes{rest}"


def caption(comparison: Comparison, *metrics: str) -> Note:
    """What the figures and marks are. A paper's text gives the splits, and so its caption not."""
    if not (rows := comparison.finished):
        return Note("No finished trials.")
    split, is_paper = names.SPLITS[comparison.view.split], comparison.layout == "paper"
    held = metrics or comparison.scores["metric"].unique()
    scores = [measure for measure in map(comparison.measure, held) if measure.is_score]
    plain = [measure.title for measure in scores if measure.unit != PER_CENT]
    unit = f" in per cent (except {listed(plain)})" if plain else " in per cent"
    spread = " ± sample sd" if comparison.deviations else ""
    usual = names.counted(usual_seeds(comparison.finished), "seed")
    seeds = "seeds" if comparison.layout == "long" else usual
    unit = unit if len(plain) < len(scores) else ""
    said = [f"{split.title()} scores{unit}, mean{spread} over {seeds}."]
    splits = _rules(rows, names.split_text)
    splits = f"Split{' (train/validation/test)' if '/' in splits else ''}: {splits}."
    said += [] if is_paper else [splits]
    if multilabel := [row for row in rows if row.experiment.task == "multilabel"]:
        where = " on multi-label data" if len(multilabel) < len(rows) else ""
        said.append(f"Decision rule{where}: {_rules(multilabel, names.decision_text)}.")
    if any(row.tuning for row in rows):
        said.append(f"Tuning: {how_tuned(rows)}.")
    if lower := [measure.title for measure in scores if measure.sign < 0]:
        said.append(f"Lower is better for {listed(lower)}.")
    if any(map(names.uses_true_labels, held)):
        said.append(f"† uses {split} labels, to give each node as many labels as it truly has.")
    if comparison.baseline and comparison.cells["p"].notna().any():
        folds = ", corrected for overlapping folds" if comparison.scores["overlap"].any() else ""
        luck = " that counts the luck of the search" if any(row.tuning for row in rows) else ""
        said.append(
            f"↑ better and ↓ worse than {comparison.baseline} (paired t-test{luck}{folds}, Holm's "
            f"correction, p < {ALPHA})."
        )
    return Note(" ".join(said), splits if is_paper else "")


def every_note(comparison: Comparison) -> list[list[Note]]:
    """By kind, the weightiest first."""
    kinds = (
        _superseded,
        _failures,
        _searches,
        _published,
        _gaps,
        _choices,
        _warnings,
        _omissions,
        _unequal,
    )
    return [own for kind in (*kinds, _conditions) if (own := list(kind(comparison)))]


def notes(comparison: Comparison, room: int = MOST_NOTES) -> list[Note]:
    """Those for under a table: one for each kind."""
    kinds = every_note(comparison)
    shown = [kind[:MOST_OF_A_KIND] for kind in kinds[:room]]
    if left := sum(map(len, kinds)) - sum(map(len, shown)):
        shown[-1].append(Note("", f"The report has {names.counted(left, 'more note')}."))
    texts = (
        zip(*((own.fact, own.advice, str(own)) for own in kind), strict=True) for kind in shown
    )
    return [Note(*(" ".join(filter(None, own)) for own in parts)) for parts in texts]


def _gist(message: str) -> str:
    """The first line of a message, as a sentence."""
    line = next(iter(message.strip().splitlines()), "No reason was stored").rstrip(" .:")
    return f"{line[:LONGEST_REASON]}…" if len(line) > LONGEST_REASON else f"{line}."


def _superseded(comparison: Comparison) -> Iterator[Note]:
    if comparison.hidden:
        count = names.counted(len(comparison.hidden), "experiment")
        yield Note("", f"Hidden: {count} of earlier code or data. --superseded shows them.")


def _failures(comparison: Comparison) -> Iterator[Note]:
    for row in comparison.rows:
        for reason, alike in grouped(row.failures, lambda failure: _gist(failure.reason)).items():
            seeds = listed(map(str, sorted({failure.seed for failure in alike})))
            yield Note(f"Failed: {row.name}, {'seeds' if alike[1:] else 'seed'} {seeds}.", reason)


def _searches(comparison: Comparison) -> Iterator[Note]:
    searches = {row: row.tuning for row in comparison.rows if row.tuning}
    if untrained := sum(own.untrained for own in searches.values()):
        unfinished = (own.search for own in searches.values() if own.untrained)
        sizes = listed(f"--trials {len(own.candidates)} --seeds {own.seeds}" for own in unfinished)
        yield Note(
            f"A seed is shown once all its candidates are trained: {untrained:,} trials are left.",
            f"Run the search with {sizes}, or merge its shards.",
        )
    if failed := {row: own.failures for row, own in searches.items() if own.failures}:
        counts = (
            f"{len({identity for identity, _ in own})} of {row.name} "
            f"({names.counted(len(own), 'trial')})"
            for row, own in failed.items()
        )
        first = next(own for failures in failed.values() for own in failures.values())
        yield Note(
            f"Failed candidates, which are never chosen: {'; '.join(counts)}.",
            f"One reason: {_gist(first.reason)}",
        )


def _warnings(comparison: Comparison) -> Iterator[Note]:
    warned = [(_gist(w), row) for row in comparison.rows for r in row.records for w in r.warnings]
    for warning, cases in grouped(warned, lambda case: case[0]).items():
        places = (
            f"{row.name}, {count} of {names.counted(len(row.records), 'seed')}"
            for row, count in Counter(row for _, row in cases).items()
        )
        yield Note("", f"Warning ({'; '.join(places)}): {warning}")


def _omissions(comparison: Comparison) -> Iterator[Note]:
    view, omissions = comparison.view, comparison.contents.omissions
    for (model, reason), same in grouped(omissions, lambda o: (o.model, _gist(o.reason))).items():
        datasets = listed(view.dataset_name(omission.dataset) for omission in same)
        subject = f"{view.model_name(model)} declined" if model else "Not available:"
        yield Note(f"{subject} {datasets}.", f"{reason[:1].upper()}{reason[1:]}")


def _published(comparison: Comparison) -> Iterator[Note]:
    """Which rows are published, and where the user's meet few of them or none."""
    if not (name := comparison.published):
        return
    sides = grouped(comparison.finished, lambda row: row.published)
    ours, theirs = sides.get(True, []), sides.get(False, [])
    if ours:
        fact = (
            f"‡ From mlgcn-bench's published set ‘{name}’, whose settings {PUBLISHED_SETS[name]}."
        )
        if {"seconds", "peak_memory"} & {*comparison.metrics}:
            fact += " Their time and memory are from other hardware."
        is_uneven = any(row.tuning for row in ours) and not all(row.tuning for row in theirs)
        yield Note(fact, "`tune --config fair` gives your rows that search." if is_uneven else "")
    facts, advice = [], []
    for (dataset, title), rows in grouped(theirs, lambda r: (r.dataset, r.dataset_name)).items():
        rivals = [row for row in ours if row.dataset == dataset]
        if not any(row.model in MODELS and row.model.endswith("gcn") for row in rivals):
            held = f"only {listed(row.model_name for row in rivals)}" if rivals else "no row"
            facts.append(f"On {title}, the published set has {held}.")
        for row in rows:
            if rivals and all(row.block != other.block for other in rivals):
                fact, remedy = _why_apart(row, rivals, name)
                facts.append(fact)
                advice.append(remedy)
    if facts:
        yield Note(" ".join(facts), " ".join(dict.fromkeys(advice)))


def _why_apart(row: Row, rivals: list[Row], config: str) -> tuple[str, str]:
    def changes(other: Row) -> list[str]:
        own, wanted = row.conditions, other.conditions
        return [key for key in wanted | own if own.get(key) != wanted.get(key)]

    nearest = min(rivals, key=lambda other: len(changes(other)))
    keys, settings = changes(nearest), nearest.experiment.flat_settings
    values = (names.value_text(settings.get(key)).replace("null", "none") for key in keys)
    remedy = f"--set {shlex.join(map('{}={}'.format, keys, values))} added"
    if "fingerprint" in keys:
        keys, remedy = ["data"], f"--datasets {nearest.experiment.dataset_source} --config {config}"
    aspects = listed(key.partition(".")[0].replace("decision", "decision rule") for key in keys)
    return f"Set apart: {row.name}, for its {aspects}.", f"To compare, run with {remedy}."


def _gaps(comparison: Comparison) -> Iterator[Note]:
    """Figures that some records do not hold."""
    if comparison.parts:
        if lacking := set(comparison.finished) - {
            comparison.rows[i] for i in comparison.cells["row"]
        }:
            which = listed(row.name for row in comparison.rows if row in lacking)
            yield Note(f"No scores by {comparison.by} are stored for {which}.", RESCORE)
        return
    gaps = defaultdict(list)
    for cell in comparison.cells.itertuples():
        row, known = comparison.rows[cell.row], METRICS.get(cell.metric)
        task = row.experiment.task
        if cell.seeds < len(row.records) and ((known and known.task) or task) == task:
            gaps[cell.metric].append(row)
    for metric, rows in gaps.items():
        can_add = metric not in COSTS and comparison.view.split == "test"
        fact = f"Some records of {listed(row.model_name for row in rows)} lack"
        yield Note(f"{fact} {comparison.measure(metric).title}.", RESCORE if can_add else "")
    for metric in comparison.metrics:
        records = (record for row in comparison.rows for record in row.records)
        versions = {r.own_metrics[metric].revision for r in records if metric in r.own_metrics}
        if len(versions) > 1:
            fact = (
                f"{comparison.measure(metric).title} is from {len(versions)} revisions of its code."
            )
            yield Note(
                fact, "Run `python -m bench rescore --metrics FILE:CALLABLE` on each folder."
            )


def _choices(comparison: Comparison) -> Iterator[Note]:
    if chosen := comparison.chosen:
        yield Note(
            f"Of the settings of {listed(row.model_name for row in chosen)}, the best on "
            "validation nodes are shown.",
            f"They are {'; '.join(row.name for row in chosen)}.",
        )
    if comparison.view.split == "val":
        yield Note("Scores are too good where validation nodes chose epochs or settings.")
    if any(row.variant for row in comparison.finished if row not in comparison.against):
        unclear = {row.method for row in comparison.finished if row not in comparison.against}
        if comparison.baseline and len(unclear) > 1:
            yield Note(
                "", f"To test against one variant, write it as in --baseline '{min(unclear)}'."
            )


def unequal_settings(rows: list[Row]) -> dict[str, dict[str, str]]:
    """By block and setting, the values of its models. A grid that they all ran is no inequality."""
    found: dict[str, dict[str, str]] = {}
    for block, members in grouped(rows, lambda row: row.block).items():
        values: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for row in members:
            for key, value in _training(row).items():
                values[key][row.model].add(names.value_text(value))
        titles = {row.model: row.model_name for row in members}
        for key, own in values.items():
            alike = grouped(own.items(), lambda pair: " or ".join(sorted(pair[1])))
            parts = [f"{v} for {listed(titles[m] for m, _ in pairs)}" for v, pairs in alike.items()]
            if len(parts) > 1:
                found.setdefault(block, {})[key] = ", and ".join(parts)
    return found


def _training(row: Row) -> dict[str, Any]:
    """The `train` and `data` settings that had an effect on the method, less those it searched."""
    settings = row.experiment.flat_settings
    has_steps = row.model not in MODELS or MODELS[row.model].has_loss
    starts = "data.", "train." if has_steps else "train.pos_weight", "train.class_weight"
    idle = "data.task", "train.shortcuts", "train.validate_every"
    found = {k: v for k, v in settings.items() if k.startswith(starts) and k not in idle}
    if has_steps and settings["train.select"] != "last":
        found["train.validate_every"] = settings["train.validate_every"] or 1
    return {key: value for key, value in found.items() if key not in row.searched}


def _unequal(comparison: Comparison) -> Iterator[Note]:
    unequal = unequal_settings(comparison.finished)
    rows = [row for row in comparison.finished if row.block in unequal]
    cases = grouped(
        ((f"{key} is {values}", row) for row in rows for key, values in unequal[row.block].items()),
        lambda case: case[0],
    )
    may_be_pruned = any(row.tuning and "train.patience" in unequal[row.block] for row in rows)
    hint = " --prune sets train.patience, and may set train.select." if may_be_pruned else ""
    if len(cases) > MOST_OF_A_KIND:
        keys = listed(sorted(key for own in unequal.values() for key in own))
        fact = f"The models were not trained alike on {_datasets(rows)}."
        yield Note(fact, f"They differ in {keys}.{hint}")
    elif cases:
        parts = (f"On {_datasets(row for _, row in own)}, {text}." for text, own in cases.items())
        yield Note("The models were not trained alike.", " ".join(parts) + hint)


def _conditions(comparison: Comparison) -> Iterator[Note]:
    rows = comparison.finished

    def noise(row: Row) -> str:
        steady = {k: v for k, v in row.conditions.items() if k not in row.protocol}
        return names.settings_text({k: v for k, v in steady.items() if k.startswith("noise.")})

    def has_uneven_folds(row: Row) -> bool:
        folds = row.experiment.settings["split"].get("folds") or 1
        tested = Counter(record.seed % folds for record in row.records)
        return len(tested) < folds or len({*tested.values()}) > 1

    for shares, noisy in grouped(filter(noise, rows), noise).items():
        yield Note(f"Noise was added to {_datasets(noisy)}: {shares}.")
    if uneven := list(filter(has_uneven_folds, rows)):
        fact = f"On {_datasets(uneven)}, the seeds do not test every fold equally often."
        yield Note(fact, "Run a number of seeds that is a multiple of split.folds.")
    ranked = [own.datasets for own in comparison.rankings.values() if own.datasets]
    if left_out := [
        row for row in rows if ranked and all(row.dataset not in own for own in ranked)
    ]:
        yield Note(f"Mean rank leaves out {_datasets(left_out)}, where scores are missing.")
    if comparison.by == "device":
        hardware = device_labels(comparison.contents.records).items()
        yield Note(f"Devices: {'; '.join(f'{kind} is {name}' for (kind, name), _ in hardware)}.")
