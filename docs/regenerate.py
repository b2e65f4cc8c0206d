"""`make tables`: the published tables and figures, and the manual's tables, from the records.

With `--check` nothing is written, and a table that differs makes the exit status 1.
"""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from bench.models.catalog import MAIN_MODELS
from bench.report import names
from bench.report.figures.ablations import ablation_curves
from bench.report.figures.canvas import Grid, Plot, house_style
from bench.report.figures.looks import look
from bench.report.statistics.comparison import Comparison, compare
from bench.report.tables import table_files
from bench.report.tables.breakdowns import break_down
from bench.report.tables.panels import DASH, Cell, Panel, score_panels
from bench.report.tables.typeset import markdown_grid
from bench.store.archive import ARCHIVE
from bench.store.files import replace_file
from bench.store.folder import Contents, ResultsFolder

ROOT = Path(__file__).parents[1]
PUBLISHED = ROOT / "results" / "published"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?P<start><!-- table: (?P<name>[\w-]+) -->\n).*?(?=<!-- end -->)", re.DOTALL)
WIDTH = 6.75

OTHERS = tuple(model for model in names.MODELS if model not in MAIN_MODELS[1:])

# Other people's figures, in per cent. The pages name their sources.
PLANETOID = {
    "mlp": (55.1, 46.5, 71.4),
    "label-propagation": (68.0, 45.3, 63.0),
    "deepwalk": (67.2, 43.2, 65.3),
    "cheb": (81.2, 69.6, 73.8),
    "gcn": (81.5, 70.3, 79.0),
    "gat": (83.0, 72.5, 79.0),
    "appnp": (83.7, 71.5, 79.3),
}
ZHAO = {
    "GCN, Zhao et al.": (25.2, 15.2, 21.0, 3.7),
    "MultiFix, TimH149/GraphML": (26.9, 14.5, 25.7, 17.8),
}


@cache
def stored(name: str) -> Contents:
    return ResultsFolder(PUBLISHED / name).read()


@cache
def compared(
    name: str, metric: str, models: tuple[str, ...] = (), tests: bool = True
) -> Comparison:
    records = [r for r in stored(name).records if not models or r.experiment.model in models]
    return compare(Contents(records), [metric], "wide", baseline="gcn" if tests else None)


def scores(name: str, metric: str, models: tuple[str, ...] = (), tests: bool = True) -> Panel:
    return score_panels(compared(name, metric, models, tests))[0]


def score(name: str, dataset: str, model: str, metric: str) -> str:
    summaries = compared(name, metric, tests=False).summaries[metric]
    found = {(row.dataset, row.model): f"{s.mean:.1f} ± {s.sd:.1f}" for row, s in summaries.items()}
    return found.get((dataset, model), DASH)


def plain(header: Sequence[str], lines: Sequence[Sequence[str]]) -> Panel:
    return Panel("", list(header), [[Cell(text) for text in line] for line in lines], 1)


def headline() -> Panel:
    panel, left_out = scores("fair", "micro_f1"), ("Partly ML-GCN", "Label propagation")
    return panel.columns([i for i, title in enumerate(panel.header) if title not in left_out])


def first_table() -> Panel:
    shown = compare(stored("default"), datasets=["citeseer", "blogcatalog"], models=MAIN_MODELS)
    return score_panels(shown)[0]


def one_split() -> Panel:
    sets = {"A split for each seed": "fair", "One fixed split": "fair-one-split"}
    panels = [scores(name, "micro_f1") for name in sets.values()]
    body = [
        [Cell(title), *line[1:]]
        for title, panel in zip(sets, panels, strict=True)
        for line in panel.body
        if line[0].text == "Yeast"
    ]
    return Panel("", ["Yeast", *panels[0].header[1:]], body, 1)


def gain_by_frequency(name: str) -> Panel:
    """ML-GCN minus GCN in macro-F1, on each third of the labels."""
    records = [
        record
        for record in stored(name).records
        if record.experiment.task == "multilabel" and record.experiment.model in ("gcn", "ml-gcn")
    ]
    table = break_down(Contents(records), "frequency", metrics=["macro_f1"], baseline="gcn").table
    body = [
        [Cell(panel.title.partition(":")[0]), *(line[-1] for line in panel.body)]
        for panel in table.panels
        if "difference" in panel.title
    ]
    return Panel("", ["Dataset", "Frequent labels", "Middle third", "Rare labels"], body, 1)


def tuned_threshold() -> Panel:
    panel, shown = scores("tuned", "micro_f1@tuned", tests=False), ("Facebook", "Yeast", "Movie")
    return Panel("", panel.header, [line for line in panel.body if line[0].text in shown], 1)


def planetoid() -> Panel:
    datasets = "cora", "citeseer", "pubmed"
    lines = []
    for model, theirs in PLANETOID.items():
        lines.append([names.model_name(model)])
        for dataset, figure in zip(datasets, theirs, strict=True):
            lines[-1] += [score("default", dataset, model, "accuracy"), f"{figure:.1f}"]
    titles = [title for dataset in datasets for title in (names.dataset_name(dataset), "published")]
    return plain(["Model", *titles], lines)


def zhao() -> Panel:
    sets = {"humloc": "default", "eukloc": "default", "pcg": "default"}
    sets["blogcatalog"] = "blogcatalog-published"

    def ours(title: str, model: str) -> list[str]:
        return [title, *(score(name, dataset, model, "macro_ap") for dataset, name in sets.items())]

    theirs = [[title, *(f"{figure:.1f}" for figure in row)] for title, row in ZHAO.items()]
    first = [ours("Constant scores", "prior"), ours("GCN, ours", "gcn")]
    lines = [*first, *theirs, ours("MultiFix, ours", "multifix"), ours("Fusion, ours", "fusion")]
    return plain(["", *map(names.dataset_name, sets)], lines)


TABLES: dict[str, Callable[[], Panel]] = {
    "headline": headline,
    "first": first_table,
    "fair-micro": lambda: scores("fair", "micro_f1"),
    "fair-macro": lambda: scores("fair", "macro_f1"),
    "fair-ap": lambda: scores("fair", "macro_ap"),
    "one-split": one_split,
    "fair-frequency": lambda: gain_by_frequency("fair"),
    "default-frequency": lambda: gain_by_frequency("default"),
    "citation-rivals": lambda: scores("citation-rivals", "accuracy", tests=False),
    "default-micro": lambda: scores("default", "micro_f1", MAIN_MODELS),
    "default-macro": lambda: scores("default", "macro_f1", MAIN_MODELS),
    "default-others": lambda: scores("default", "micro_f1", OTHERS, tests=False),
    "tuned-micro": lambda: scores("tuned", "micro_f1"),
    "tuned-macro": lambda: scores("tuned", "macro_f1"),
    "tuned-threshold": tuned_threshold,
    "planetoid": planetoid,
    "zhao": zhao,
}


def gain_figure() -> Plot:
    """ML-GCN minus GCN on each dataset that was tuned, before and after."""
    sides = {
        "Default recipes": compared("default", "micro_f1", MAIN_MODELS),
        "Both tuned equally": compared("fair", "micro_f1"),
    }
    after = look("ml-gcn") | {"linestyle": "none"}
    looks = dict(zip(sides, [after | {"markerfacecolor": "white"}, after], strict=True))
    datasets = list(dict.fromkeys(row.dataset for row in compared("fair", "micro_f1").rows))
    label = "ML-GCN minus GCN (micro-F1 points)"
    figure, [axes] = Grid(WIDTH, 2.3, margin=WIDTH - 2).draw([""], "", label, looks)
    axes.axhline(0, color="black", linewidth=0.6)
    for shift, (title, comparison) in zip((-0.14, 0.14), sides.items(), strict=True):
        for row, contrast in comparison.contrasts["micro_f1"].items():
            if row.model == "ml-gcn" and row.dataset in datasets:
                place, test = datasets.index(row.dataset) + shift, contrast.test
                axes.plot([place] * 2, test.interval or (0, 0), color=looks[title]["color"])
                axes.plot([place], [test.difference or 0.0], **looks[title])
    axes.set_xticks(range(len(datasets)), map(names.dataset_name, datasets))
    axes.locator_params(axis="y", nbins=9)
    axes.grid(axis="y")
    return Plot("ml-gcn-minus-gcn", "", figure)


def figures() -> Iterator[tuple[Path, Plot]]:
    yield PUBLISHED / "fair", gain_figure()
    for folder in sorted(PUBLISHED.glob("ablation-*")):
        comparison = compare(stored(folder.name), ["micro_f1"])
        yield folder, next(ablation_curves(comparison, "micro_f1", WIDTH))
    for plot in ablation_curves(compare(stored("robustness"), ["micro_f1"]), "micro_f1", WIDTH):
        yield PUBLISHED / "robustness", plot


def texts() -> Iterator[tuple[Path, str]]:
    for archive in sorted(PUBLISHED.glob(f"*/{ARCHIVE}")):
        for name, pieces in table_files(stored(archive.parent.name)).items():
            text = "".join(pieces)
            yield archive.parent / "tables" / name, text

    def filled(block: re.Match[str]) -> str:
        return f"{block['start']}\n{markdown_grid(TABLES[block['name']]())}\n\n"

    for page in PAGES:
        yield page, BLOCK.sub(filled, page.read_text(encoding="utf-8"))


def main(check: bool) -> int:
    stale = [(p, text) for p, text in texts() if not p.exists() or p.read_text("utf-8") != text]
    for path, text in stale:
        print(f"{'Out of date' if check else 'Rewritten'}: {path.relative_to(ROOT)}")
        if not check:
            replace_file(path, text.encode())
    if check:
        return 1 if stale else 0
    with house_style():
        for folder, plot in figures():
            replace_file(folder / "figures" / f"{plot.name}.png", plot.export()["png"])
    return 0


if __name__ == "__main__":
    sys.exit(main(check="--check" in sys.argv))
