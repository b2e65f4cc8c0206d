"""A comparison's cells laid out: each layout is one pivot, for its table and for its CSV."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from bench.report import names
from bench.report.comparison import USUAL, Comparison
from bench.report.rows import Row, grouped, settings_order
from bench.report.statistics import Ranking, paired
from bench.report.tables import notes
from bench.report.view import PER_CENT

DASH = "–"
MARKS = {"better": "↑", "worse": "↓"}
PARTS = {"label": "Support", "degree": "Nodes", "frequency": "Labels"}  # and what their size is
_LABELS = {
    "Dataset": "dataset_name",
    "Model": "model_name",
    "Settings": "label",
    "Device": "device",
}
_TESTS = ["pairs", "diff", "ci_low", "ci_high", "p", "p_holm", "verdict"]


@dataclass(frozen=True)
class Cell:
    """Plain text. `tail` holds marks that follow a number without being part of it."""

    text: str
    best: bool = False
    tail: str = ""
    second: bool = False


@dataclass(frozen=True)
class Panel:
    """A grid. Its first `labels` columns name the line, and the others hold figures.

    `groups` has for each column the heading above its own, if there are any.
    """

    title: str
    header: list[str]
    body: list[list[Cell]]
    labels: int
    groups: list[str] = field(default_factory=list)

    @staticmethod
    def of(title: str, labels: pd.DataFrame, figures: pd.DataFrame | None = None) -> "Panel":
        """From texts or cells. Empty columns of labels are left out, and a gap gets a dash."""
        labels = labels.loc[:, (labels != "").any()]
        frame = labels if figures is None else pd.concat([labels, figures], axis=1).fillna(DASH)
        body = [
            [own if isinstance(own, Cell) else Cell(str(own)) for own in line]
            for line in frame.values
        ]
        return Panel(title, list(frame.columns), body, len(labels.columns))

    def columns(self, chosen: list[int]) -> "Panel":
        return Panel(
            self.title,
            [self.header[i] for i in chosen],
            [[line[i] for i in chosen] for line in self.body],
            sum(i < self.labels for i in chosen),
            [self.groups[i] for i in chosen if self.groups],
        )

    @property
    def group_starts(self) -> set[int]:
        """The lines at which another dataset begins, unless each has one line."""
        first = [line[0].text for line in self.body]
        starts = {i for i in range(1, len(first)) if first[i] != first[i - 1]}
        return starts if len(starts) + 1 < len(first) else set()


def signed(points: float, decimals: int = 2) -> str:
    return DASH if pd.isna(points) else f"{points:+z.{decimals}f}".replace("-", "−")


def _seeds(count: int, usual: int = 0) -> str:
    return "" if count == usual else f" (n={count})"


def _labelled(cells: pd.DataFrame, *besides: str) -> pd.DataFrame:
    return pd.DataFrame(
        {title: cells[own] for title, own in _LABELS.items() if title not in besides}
    )


def _column(row: Row) -> str:
    """Its model, told from the same model of a published set and from its named variants."""
    named = names.settings_text({key: row.settings[key] for key in row.named})
    return " ".join(filter(None, [row.model + ("_published" if row.published else ""), named]))


class Layout:
    """Each cell lies in a `line` and a `column`, whose key starts the names of its CSV columns."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison, cells = comparison, comparison.cells.copy()
        rows = [comparison.rows[place] for place in cells["row"]]
        places = {method: place for place, method in enumerate(comparison.methods)}
        cells["line"], cells["column"] = (
            cells.groupby(["row", "part"], sort=False).ngroup(),
            cells["metric"],
        )
        # A dataset or a method with its own number of seeds says so once, and not in every cell.
        usual = notes.usual_seeds(comparison.finished)
        by_block = grouped(comparison.finished, lambda row: row.block)
        in_block = {block: notes.usual_seeds(own, usual) for block, own in by_block.items()}
        cells["usual"] = [in_block.get(row.block, usual) for row in rows]
        cells["block_seeds"] = [_seeds(own, usual) for own in cells["usual"]]
        cells["column_order"] = 0
        if comparison.layout == "wide":
            keys = [
                (
                    comparison.metrics.index(metric),
                    comparison.view.dataset_order(row.dataset),
                    _setting_order(row),
                )
                for row, metric in zip(rows, cells["metric"], strict=True)
            ]
            cells["line"] = list(map({key: i for i, key in enumerate(sorted({*keys}))}.get, keys))
            cells["column"], cells["column_order"] = (
                [*map(_column, rows)],
                cells["method"].map(places),
            )
        elif comparison.layout == "paper":
            blocks = [
                " ".join(filter(None, [r.dataset, names.settings_text(r.protocol), r.device]))
                for r in rows
            ]
            cells["line"] = cells["method"].map(places)
            cells["column"] = [f"{b}_{m}" for b, m in zip(blocks, cells["metric"], strict=True)]
            # A metric that no row of a dataset has, as accuracy on multi-label data, is left out.
            is_held = cells.groupby("column")["seeds"].transform("any")
            cells = cells[is_held | ~cells.groupby("block")["seeds"].transform("any")].copy()
            cells["method_seeds"] = ""
            for _, own in cells[cells["seeds"] > 0].groupby("line"):
                if own["seeds"].nunique() == 1 and any(own["seeds"] != own["usual"]):
                    count = own["seeds"].iloc[0]
                    cells.loc[own.index, "usual"] = count
                    cells.loc[cells["line"].isin(own["line"]), "method_seeds"] = _seeds(count)
        elif comparison.parts:
            cells["usual"] = cells.groupby("line")["seeds"].transform("max")
        else:
            cells["usual"] = [len(row.records) for row in rows]
        cells["cell"] = [self._cell(own) for own in cells.itertuples()]
        ranks = {family: ranking.mean_ranks for family, ranking in comparison.rankings.items()}
        cells["mean_rank"] = [
            ranks.get(family, {}).get(method)
            for family, method in zip(cells["family"], cells["method"], strict=True)
        ]
        self.cells = cells
        self.lines = cells.drop_duplicates("line").set_index("line").sort_index()
        in_order = cells.sort_values("column_order", kind="stable")
        self.columns = in_order.drop_duplicates("column").set_index("column")

    def pivot(self, values: pd.Series) -> pd.DataFrame:
        table = self.cells.assign(values=values).pivot(
            index="line", columns="column", values="values"
        )
        return table.reindex(columns=self.columns.index)

    def _cell(self, own: Any) -> Cell:
        if not own.seeds:
            return Cell(DASH)
        # Seeds have the same parameters, and share their pack's memory.
        varies = self.comparison.deviations and own.seeds > 1 and (own.is_score or own.unit == "s")
        form = f"z{',' if own.metric == 'parameters' else ''}.{own.decimals}f"
        text = " ± ".join(format(x, form) for x in ([own.mean, own.sd] if varies else [own.mean]))
        tail = MARKS.get(own.verdict, "") + _seeds(own.seeds, own.usual)
        is_second = own.second and self.comparison.layout == "paper"
        return Cell(text.replace("-", "−"), own.best, tail, is_second)

    def _headed(self, figures: pd.DataFrame) -> pd.DataFrame:
        return figures.rename(columns=lambda metric: self.comparison.measure(metric).heading)

    @cached_property
    def scores(self) -> list[Panel]:
        comparison, lines = self.comparison, self.lines
        if lines.empty:
            return []
        figures = self.pivot(self.cells["cell"])
        if comparison.layout == "paper":
            return [self._paper(figures)]
        if comparison.layout == "wide":
            figures.columns = self.columns["model_name"]
            lines = lines.assign(dataset_name=lines["dataset_name"] + lines["block_seeds"])
            return [
                Panel.of(
                    comparison.measure(str(m)).heading,
                    _labelled(own, "Model"),
                    figures.loc[own.index],
                )
                for m, own in lines.groupby("metric", sort=False)
            ]
        figures = self._headed(figures)
        if comparison.parts:
            sizes = lines["size"].map(lambda size: f"{size:.1f}".removesuffix(".0"))
            figures.insert(0, PARTS[str(comparison.by)], sizes, allow_duplicates=True)
        figures.insert(0, "Seeds", lines["usual"].astype(str), allow_duplicates=True)
        return (
            list(self._blocks(figures))
            if comparison.parts
            else [Panel.of("", _labelled(lines), figures)]
        )

    def _blocks(self, figures: pd.DataFrame, subject: str = "") -> Iterator[Panel]:
        for name, own in self.lines.loc[figures.index].groupby("block_name", sort=False):
            labels = pd.DataFrame(
                {str(self.comparison.by).title(): own["part"], "Model": own["method"]}
            )
            yield Panel.of(f"{name}{subject}", labels, figures.loc[own.index])

    def _paper(self, figures: pd.DataFrame) -> Panel:
        comparison, lines, columns = self.comparison, self.lines, self.columns
        figures.columns = [
            comparison.measure(own.metric).heading
            + (" (↓)" if own.is_score and own.sign < 0 else "")
            for own in columns.itertuples()
        ]
        ranks = self._ranks(lines["method"])
        labels = pd.DataFrame({"Method": lines["method"] + lines["method_seeds"]})
        panel = Panel.of("", labels, pd.concat([figures, ranks], axis=1))
        groups = ["" if comparison.own_metrics else "Mean rank"] * len(ranks.columns)
        panel.groups.extend(["", *(columns["block_name"] + columns["block_seeds"]), *groups])
        return panel

    def _ranks(self, methods: pd.Series) -> pd.DataFrame:
        def cell(ranking: Ranking, method: str) -> Cell:
            if (rank := ranking.mean_ranks.get(method)) is None:
                return Cell(DASH)
            place = sorted({round(r, 2) for r in ranking.mean_ranks.values()}).index(round(rank, 2))
            return Cell(
                f"{rank:.2f}", place == 0, second=place == 1 and self.comparison.layout == "paper"
            )

        ranks = {
            "Mean rank" if family == USUAL else family: [cell(ranking, own) for own in methods]
            for family, ranking in self.comparison.rankings.items()
            if ranking.mean_ranks
        }
        return self._headed(pd.DataFrame(ranks, methods.index))

    @property
    def ranks(self) -> list[Panel]:
        methods = pd.Series(self.comparison.methods)
        if (ranks := self._ranks(methods)).empty:
            return []
        return [Panel.of("Mean rank across datasets (1 is best)", methods.to_frame("Model"), ranks)]

    @property
    def tested(self) -> pd.DataFrame:
        return self.cells[~self.cells["verdict"].isin(["", "baseline"])]

    @property
    def differences(self) -> Iterator[Panel]:
        comparison = self.comparison
        if self.tested.empty:
            return
        subject, tested = f": difference from {comparison.baseline}", self.tested
        if comparison.parts:
            gains = pd.Series([_gain(own) for own in tested.itertuples()], tested.index)
            yield from self._blocks(
                self._headed(self.pivot(gains).dropna(how="all")), f"{subject}, in points"
            )
            return
        for family, own in tested.groupby("family", sort=False):
            measure = comparison.measure(own["metric"].iloc[0])
            title = ("Each dataset's metric" if family == USUAL else measure.title) + subject
            title += ", in points" if measure.unit == PER_CENT else ""
            title += " (negative is better)" if measure.sign < 0 else ""
            yield Panel.of(
                title, _labelled(own), pd.DataFrame(map(_test, own.itertuples()), own.index)
            )

    @property
    def devices(self) -> Iterator[Panel]:
        """Each device against the first that ran the same experiment."""
        comparison, rows = self.comparison, self.comparison.rows
        runs = grouped(
            range(len(rows)),
            lambda i: rows[i].key if rows[i].tuning else rows[i].experiment.identity,
        ).values()
        first = {place: own[0] for own in runs for place in own[1:]}
        if comparison.by != "device" or (pairs := paired(comparison.scores, first)).empty:
            return
        seconds = pairs[pairs["metric"] == "seconds"].groupby("row")
        scores = [metric for metric in comparison.metrics if comparison.measure(metric).is_score]
        gaps = pairs.assign(gap=pairs["gap"].abs()).pivot_table("gap", "row", "metric", "max")
        figures = self._headed(
            gaps.reindex(columns=scores).map("{:.2f}".format, na_action="ignore")
        )
        figures.insert(0, "Pairs", seconds.size().astype(str))
        figures["Speed-up"] = (seconds["theirs"].sum() / seconds["value"].sum()).map(
            "{:.2f}×".format
        )
        labels = _labelled(seconds.first())
        labels["Device"] += [f" against {rows[first[place]].device}" for place in labels.index]
        title = "Between devices: the largest gap on one seed, in points, and the speed-up"
        yield Panel.of(title, labels, figures)

    @property
    def panels(self) -> list[Panel]:
        if self.comparison.layout == "paper":
            return self.scores
        return [*self.scores, *self.differences, *self.ranks, *self.devices]

    @property
    def sheet(self) -> pd.DataFrame:
        """The same pivot with a column for each figure, in per cent."""
        comparison, lines, layout = self.comparison, self.lines, self.comparison.layout
        about = pd.DataFrame([self._about(own) for own in lines.itertuples()], lines.index)
        summary = ["mean", *(["sd"] if comparison.deviations else []), "seeds"]
        summary += [] if comparison.parts else ["best", "second"] if layout == "paper" else ["best"]
        tests = [*_TESTS, *([] if layout == "paper" or comparison.parts else ["mean_rank"])]
        tests = tests if comparison.baseline else []
        pivots = {name: self.pivot(_written(self.cells, name)) for name in summary + tests}
        figures = {
            f"{column}_{name}": pivots[name][column]
            for column, is_score in self.columns["is_score"].items()
            for name in summary + (tests if is_score or layout == "wide" else [])
        }
        device = ["device"] if comparison.by == "device" else []
        titles = ["dataset_name", "model_name"] if comparison.view.titles else []
        published, rules = (
            ["published"] if comparison.published else [],
            ["split_rule", "decision_rule", "note"],
        )
        if comparison.parts:
            size = PARTS[str(comparison.by)].lower()
            about[str(comparison.by)], about[size] = lines["part"], lines["size"].round(4)
            before, after = (
                ["dataset", "model", "variant", *titles, *published, comparison.by, size],
                [],
            )
        elif layout == "wide":
            before, after = ["metric", "dataset", "variant", *device], [*rules, *titles[:1]]
        elif layout == "paper":
            before, after = ["method", "model", "variant", *published], ["note"]
            for family, ranking in comparison.rankings.items():
                name = "mean_rank" if family == USUAL else f"{family}_mean_rank"
                figures[name] = lines["method"].map(ranking.mean_ranks).astype(float).round(4)
        else:
            before = ["dataset", "model", "variant", *device, "seeds"]
            after = ["experiment", *rules, *titles, *published]
        parts = about.reindex(columns=before), pd.DataFrame(figures), about.reindex(columns=after)
        return pd.concat(parts, axis=1)

    def _about(self, line: Any) -> dict[str, Any]:
        comparison, row = self.comparison, self.comparison.rows[line.row]
        split, is_paper = names.SPLITS[comparison.view.split], comparison.layout == "paper"
        metrics = [line.metric] if comparison.layout == "wide" else comparison.metrics
        remarks = [] if split == "test" else [f"{split} scores"]
        remarks += [f"{m} uses {split} labels" for m in metrics if names.uses_true_labels(m)]
        if not is_paper and (unequal := self._unequal.get(row.block)):
            remarks.append(f"models differ in {', '.join(unequal)}")
        if row.tuning and not is_paper and comparison.layout != "wide":
            remarks.append(notes.how_tuned([row]))
        return line._asdict() | {
            "variant": names.settings_text(row.variant if is_paper else row.differences),
            "seeds": len(row.records),
            "experiment": row.key,
            "split_rule": names.split_text(row.experiment),
            "decision_rule": names.decision_text(row.experiment),
            "note": "; ".join(remarks),
            "published": comparison.published if row.published else "",
        }

    @cached_property
    def _unequal(self) -> dict[str, dict[str, str]]:
        return notes.unequal_settings(self.comparison.finished)


def _setting_order(row: Row) -> tuple[Any, ...]:
    unnamed = {key: value for key, value in row.differences.items() if key not in row.named}
    return settings_order(unnamed), row.device, row.block


def _written(cells: pd.DataFrame, name: str) -> pd.Series:
    """A figure of each cell, as a spreadsheet gets it."""

    def written(value: Any, decimals: int, seeds: int) -> Any:
        if name in ("seeds", "pairs") and pd.notna(value):
            return int(value)
        if pd.isna(value) or not seeds:
            return None
        if isinstance(value, bool | str):
            return str(value).lower()
        return float(format(value, ".6g" if name[0] == "p" else f"z.{max(4, decimals + 2)}f"))

    values = map(written, cells[name], cells["decimals"], cells["seeds"])
    return pd.Series(values, cells.index, dtype=object)


def _gain(own: Any) -> Cell:
    margin = "" if pd.isna(own.p) else f" ± {own.ci_high - own.diff:.2f}"
    return Cell(signed(own.diff) + margin, tail=MARKS.get(own.verdict, ""))


def _test(own: Any) -> dict[str, Cell | str]:
    mark, decimals = MARKS.get(own.verdict, ""), own.decimals + 1
    interval, p = DASH, own.verdict
    if pd.notna(own.p):
        interval = f"{signed(own.ci_low, decimals)} to {signed(own.ci_high, decimals)}"
        p = "<0.001" if own.p_holm < 0.001 else f"{own.p_holm:.3f}"
    return {
        "Pairs": f"{own.pairs:.0f}",
        "Δ": Cell(signed(own.diff, decimals), tail=mark),
        "95% interval": interval,
        "p (Holm)": "<0.050" if mark and p == "0.050" else p,  # rounding must not hide it
    }


def confusion_panel(row: Row, matrix: pd.DataFrame) -> Panel:
    """Classes with long names are numbered."""
    true = list(matrix.index)
    if max(map(len, true)) > 8:
        true = [f"{name} ({place})" for place, name in enumerate(true, 1)]
        matrix = matrix.set_axis([str(place + 1) for place in range(len(true))], axis=1)
    figures = matrix.map("{:.1f}".format).reset_index(drop=True)
    return Panel.of(row.name, pd.DataFrame({"True class": true}), figures)
