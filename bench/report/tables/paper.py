"""The layout of a paper: a line for each method, and a group of columns for each dataset."""

from dataclasses import replace

from bench.report.statistics.comparison import Comparison
from bench.report.statistics.rows import Row, grouped, method_names
from bench.report.tables import notes
from bench.report.tables.panels import Cell, Panel, Table, rank_cell, score_cell

Column = tuple[str, dict[str, Row]]  # a metric, and the rows of one block by method


def paper_columns(comparison: Comparison) -> list[Column]:
    """A metric that no row of a dataset has, such as accuracy on multi-label data, is left out."""
    columns = []
    for rows in grouped(comparison.rows, lambda row: row.block).values():
        held = [m for m in comparison.metrics if any(r in comparison.summaries[m] for r in rows)]
        by_method = {row.method_name: row for row in rows}
        columns += [(metric, by_method) for metric in held or comparison.metrics]
    return columns


def paper_table(comparison: Comparison) -> Table:
    columns, usual = paper_columns(comparison), notes.usual_seeds(comparison)
    rankings = {m: ranking for m, ranking in comparison.rankings.items() if ranking.mean_ranks}
    by_method = grouped(comparison.rows, lambda row: row.method_name)
    body, ours = [], []
    for method in method_names(comparison.rows):
        # A method with its own number of seeds says so once, and not in every cell.
        counts = {len(row.records) for row in by_method[method] if row.records}
        seeds = counts.pop() if len(counts) == 1 else usual
        line = [Cell(method if seeds == usual else f"{method} (n={seeds})")]
        line += [score_cell(comparison, rows.get(method), m, seeds) for m, rows in columns]
        body.append(line + [rank_cell(ranking, method) for ranking in rankings.values()])
        ours.append(by_method[method][0].published)
    measures = [comparison.measure(metric) for metric, _ in columns]
    headings = [m.heading + " (↓)" * (m.is_score and m.lower_is_better) for m in measures]
    groups = [next(iter(rows.values())).block_name for _, rows in columns]
    changes = {i for i in range(1, len(ours)) if ours[i] != ours[i - 1]}
    panel = Panel(
        "",
        ["Method", *headings, *(comparison.measure(metric).heading for metric in rankings)],
        body,
        1,
        ["", *groups, *["Mean rank"] * len(rankings)],
        changes if len(changes) == 1 else set(),
    )
    if not comparison.contents.records:
        return Table(notes.caption(comparison), [panel] if body else [], notes.notes(comparison))
    # What is printed speaks only of the metrics that have a column.
    shown = [metric for metric in comparison.metrics if any(metric == m for m, _ in columns)]
    ranked = {metric: r for metric, r in comparison.rankings.items() if metric in shown}
    printed = replace(comparison, metrics=shown, rankings=ranked)
    caption = " ".join([notes.figures_shown(printed), *notes.direction_notes(printed)])
    remarks = [notes.rules(comparison), *notes.notes(replace(comparison, rankings=ranked))]
    return Table(caption, [panel], remarks, list(notes.footnotes(printed)))
