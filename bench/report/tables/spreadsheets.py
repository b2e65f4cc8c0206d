"""Scores and comparisons as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from bench.report import names
from bench.report.escape import csv_text
from bench.report.statistics.comparison import Comparison
from bench.report.statistics.rows import Row, grouped, make_rows, method_names
from bench.report.tables.panels import wide_lines
from bench.report.tables.paper import paper_columns
from bench.store.records import Record

SCORE_COLUMNS = [
    *("dataset", "model", "seed", "split", "metric", "value"),
    *("experiment", "variant", "device", "note"),
]
SUMMARY_FIELDS = ["mean", "sd", "seeds", "best"]
CONTRAST_FIELDS = ["pairs", "diff", "ci_low", "ci_high", "p", "p_holm", "verdict", "mean_rank"]


@cache
def _score_order(split: str, metrics: tuple[str, ...]) -> list[tuple[str, str]]:
    """A split's metrics in order, each with its note."""
    return [
        (metric, f"uses {split} labels" if names.uses_true_labels(metric) else "")
        for metric in sorted(metrics, key=names.metric_order)
    ]


def _values(record: Record) -> Iterator[tuple[str, str, float, str]]:
    for split in sorted(record.scores, key=lambda split: (split != "val", split)):
        scores = record.scores[split]
        for metric, note in _score_order(split, tuple(scores)):
            yield split, metric, scores[metric], note
    yield "train", names.SECONDS, record.seconds, ""


def score_rows(records: Iterable[Record]) -> list[dict[str, Any]]:
    """One dictionary a stored value, with the keys `SCORE_COLUMNS`. Scores lie in 0 to 1."""
    lines = []
    for row in make_rows(records):
        variant = names.settings_text(row.differences)
        for record in row.records:
            for *value, note in _values(record):
                line = [row.dataset, row.model, record.seed, *value]
                line += [row.experiment.key, variant, record.device, note]
                lines.append(dict(zip(SCORE_COLUMNS, line, strict=True)))
    return lines


def scores_csv(records: Iterable[Record]) -> Iterator[str]:
    """`score_rows` in pieces, with each text quoted once: there may be a million lines."""
    quoted = cache(lambda *texts: _line(["", *texts])[1:-1])
    yield _line(SCORE_COLUMNS)
    for row in make_rows(records):
        variant = names.settings_text(row.differences)
        for record in row.records:
            before = f"{quoted(row.dataset, row.model)},{record.seed}"
            after = quoted(row.experiment.key, variant, record.device)
            yield "".join(
                [
                    f"{before},{quoted(split, metric)},{value!r},{after},{note and quoted(note)}\n"
                    for split, metric, value, note in _values(record)
                ]
            )


def comparison_csv(comparison: Comparison) -> str:
    """The comparison with a column for each figure, in per cent."""
    if comparison.layout == "paper":
        return _paper_csv(comparison)
    device = ["device"] if comparison.by_device else []
    summary = _summary_fields(comparison)
    rules = ["split_rule", "decision_rule", "note"]
    if comparison.layout == "wide":
        fields = summary + (CONTRAST_FIELDS if comparison.baseline else [])
        figures = [f"{model}_{field}" for model in comparison.columns for field in fields]
        columns = ["metric", "dataset", "variant", *device, *figures, *rules]
        columns += ["dataset_name"] * bool(comparison.view.titles)
        lines = []
        for metric in comparison.metrics:
            for rows in wide_lines(comparison):
                line = _description(comparison, next(iter(rows.values())), [metric]) | {
                    "metric": metric
                }
                for model, row in rows.items():
                    line |= _figures(comparison, row, metric, prefix=model)
                lines.append(line)
    else:
        figures = [
            f"{metric}_{field}"
            for metric in comparison.metrics
            for field in summary + CONTRAST_FIELDS * (metric in comparison.contrasts)
        ]
        columns = ["dataset", "model", "variant", *device, "seeds", *figures, "experiment", *rules]
        columns += _optional_columns(comparison)
        lines = [_description(comparison, row, comparison.metrics) for row in comparison.rows]
        for line, row in zip(lines, comparison.rows, strict=True):
            for metric in comparison.metrics:
                line |= _figures(comparison, row, metric, prefix=metric)
    return sheet(columns, lines)


def _optional_columns(comparison: Comparison) -> list[str]:
    titles = ["dataset_name", "model_name"] * bool(comparison.view.titles)
    return titles + ["published"] * bool(comparison.published)


def identity(comparison: Comparison, row: Row) -> dict[str, Any]:
    """The cells that tell a row from the others, as `comparison.csv` has them."""
    cells = _description(comparison, row, [], about_block=False)
    return {
        key: cells[key] for key in ("dataset", "model", "variant", *_optional_columns(comparison))
    }


def _summary_fields(comparison: Comparison) -> list[str]:
    return [field for field in SUMMARY_FIELDS if comparison.deviations or field != "sd"]


def sheet(columns: list[str], lines: list[dict[str, Any]]) -> str:
    return _line(columns) + "".join(_line(map(line.get, columns)) for line in lines)


def _paper_csv(comparison: Comparison) -> str:
    """A line for each method. The figures' columns begin with the dataset and the metric."""
    by_method = grouped(comparison.rows, lambda row: row.method_name)
    lines = {}
    for method in method_names(comparison.rows):
        row = by_method[method][0]
        lines[method] = _description(comparison, row, comparison.metrics, about_block=False)
        lines[method] |= {"method": method, "variant": names.settings_text(row.variant)}
        for metric, ranking in comparison.rankings.items():
            lines[method][f"{metric}_mean_rank"] = _rounded(ranking.mean_ranks.get(method))
    columns = ["method", "model", "variant", *["published"] * bool(comparison.published)]
    for metric, rows in paper_columns(comparison):
        row = next(iter(rows.values()))
        block = filter(None, [row.dataset, names.settings_text(row.protocol), row.device])
        prefix = f"{' '.join(block)}_{metric}"
        tests = CONTRAST_FIELDS[:-1] * (metric in comparison.contrasts)
        columns += [f"{prefix}_{f}" for f in (*_summary_fields(comparison), "second", *tests)]
        for method, row in rows.items():
            lines[method] |= _figures(comparison, row, metric, prefix)
    columns += [*(f"{metric}_mean_rank" for metric in comparison.rankings), "note"]
    return sheet(columns, list(lines.values()))


def _description(
    comparison: Comparison, row: Row, metrics: list[str], about_block: bool = True
) -> dict[str, Any]:
    split = names.SPLITS[comparison.view.split]
    notes = [f"{split} scores"] * (split != "test")
    notes += [f"{m} uses {split} labels" for m in metrics if names.uses_true_labels(m)]
    if about_block and (unequal := comparison.unequal.get(row.block)):
        notes.append(f"models differ in {', '.join(unequal)}")
    return {
        "dataset": row.dataset,
        "model": row.model,
        "variant": names.settings_text(row.differences),
        "device": row.device,
        "seeds": len(row.records),
        "experiment": row.experiment.key,
        "split_rule": names.split_text(row.experiment),
        "decision_rule": names.decision_text(row.experiment),
        "note": "; ".join(notes),
        "dataset_name": row.dataset_name,
        "model_name": row.model_name,
        "published": comparison.published if row.published else "",
    }


def _figures(comparison: Comparison, row: Row, metric: str, prefix: str) -> dict[str, Any]:
    summary = comparison.summaries[metric].get(row)
    if summary is None:
        return {f"{prefix}_seeds": 0}
    fine = f"z.{max(4, summary.decimals + 2)}f"
    figures: dict[str, Any] = {
        "mean": _rounded(summary.mean, fine),
        "sd": _rounded(summary.sd, fine),
        "seeds": summary.seeds,
        "best": str(summary.best).lower(),
        "second": str(summary.second).lower(),
    }
    if ranking := comparison.rankings.get(metric):
        figures["mean_rank"] = _rounded(ranking.mean_ranks.get(row.method_name))
        figures["verdict"] = "baseline"
    if contrast := comparison.contrasts.get(metric, {}).get(row):
        low, high = contrast.test.interval or (None, None)
        figures |= {
            "pairs": contrast.test.pairs,
            "diff": _rounded(contrast.test.difference, fine),
            "ci_low": _rounded(low, fine),
            "ci_high": _rounded(high, fine),
            "p": _rounded(contrast.test.p, ".6g"),
            "p_holm": _rounded(contrast.p_holm, ".6g"),
            "verdict": contrast.verdict,
        }
    return {f"{prefix}_{field}": value for field, value in figures.items()}


def _rounded(value: float | None, precision: str = "z.4f") -> float | None:
    return None if value is None else float(format(value, precision))


def _line(values: Iterable[Any]) -> str:
    text = io.StringIO()
    # Python 3.11 does not quote a lone carriage return, which would then end the line.
    cells = [csv_text(v.replace("\r", " ")) if isinstance(v, str) else v for v in values]
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()
