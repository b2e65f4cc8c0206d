"""`make tables`: the published tables and figures, and the manual's tables, from the records.

With `--check` nothing is written, and a table that differs makes the exit status 1.
"""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from bench.models.catalog import MAIN_MODELS
from bench.report import names
from bench.report.comparison import Comparison, compare
from bench.report.figures.canvas import Facets, Plot, export
from bench.report.figures.catalog import Gallery
from bench.report.tables import Renderer
from bench.report.tables.layouts import DASH, Cell, Layout, Panel
from bench.report.tables.typeset import markdown_grid
from bench.store.archive import ARCHIVE
from bench.store.files import replace_file
from bench.store.folder import Contents, ResultsFolder

ROOT = Path(__file__).parents[1]
PUBLISHED = ROOT / "results" / "published"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?P<start><!-- table: (?P<name>[\w-]+) -->\n).*?(?=<!-- end -->)", re.DOTALL)
WIDTH = 6.75
WITH_EVERY_SCORE = "fair", "default", "tuned"  # a scores.csv is ten times its archive's size

OTHERS = "gcn", "prior", "mlp", "label-propagation", "deepwalk", "multifix", "fusion"
CITATION_RIVALS = {
    "planetoid": "Planetoid",
    "gcnii": "GCNII",
    "grand": "GRAND",
    "correct-and-smooth+mlp": "MLP with Correct and Smooth",
    "fusion": "Fusion with consistency",
}
Columns = dict[str, tuple[str, str]]  # for each dataset, a published set and a metric
Figures = dict[str, tuple[float | None, ...]]

# Other people's figures, in per cent. The pages name their sources.
PLANETOID: Figures = {
    "mlp": (55.1, 46.5, 71.4),
    "label-propagation": (68.0, 45.3, 63.0),
    "deepwalk": (67.2, 43.2, 65.3),
    "planetoid": (75.7, 64.7, 77.2),
    "correct-and-smooth+mlp": (None, None, None),
    "cheb": (81.2, 69.6, 73.8),
    "sage": (None, None, None),
    "gcn": (81.5, 70.3, 79.0),
    "gat": (83.0, 72.5, 79.0),
    "appnp": (83.7, 71.5, 79.3),
    "gcnii": (85.5, 73.4, 80.3),
    "grand": (85.4, 75.4, 82.7),
    "fusion": (None, None, None),
}
ZHAO: Figures = {
    "GCN, Zhao et al.": (25.2, 15.2, 21.0, 3.7),
    "MultiFix, TimH149/GraphML": (26.9, 14.5, 25.7, 17.8),
    "CorGCN, TimH149/GraphML": (None, None, 25.6, 15.4),
}
COGDL: Figures = {
    "DeepWalk, CogDL": (20.7, 49.5, 40.5),
    "node2vec, CogDL": (20.7, 54.6, 40.2),
    "ProNE, CogDL": (24.6, 56.1, 41.1),
    "NetMF, CogDL": (23.7, 57.4, 42.5),
}
HETEROPHILOUS: Figures = {
    "GCN, Luo et al.": (46.3, 45.0, None, 97.9, None),
    "GCN, Platonov et al.": (None, None, None, None, 83.6),
}


@cache
def stored(name: str) -> Contents:
    return ResultsFolder(PUBLISHED / name).read()


@cache
def compared(
    name: str, metric: str, models: tuple[str, ...] = (), tests: bool = True
) -> Comparison:
    return compare(stored(name), [metric], "wide", baseline="gcn" if tests else None, models=models)


def scores(name: str, metric: str, models: tuple[str, ...] = (), tests: bool = True) -> Panel:
    return Layout(compared(name, metric, models, tests)).scores[0]


def score(name: str, dataset: str, model: str, metric: str) -> str:
    cells = compared(name, metric, tests=False).cells.query("seeds > 0").itertuples()
    found = {(own.dataset, own.model): f"{own.mean:.1f} ± {own.sd:.1f}" for own in cells}
    return found.get((dataset, model), DASH)


def quoted(figure: float | None) -> str:
    return DASH if figure is None else f"{figure:.1f}"


def plain(header: Sequence[str], lines: Sequence[Sequence[str]]) -> Panel:
    return Panel("", list(header), [[Cell(text) for text in line] for line in lines], 1)


def headline() -> Panel:
    panel, left_out = scores("fair", "micro_f1"), ("Partly ML-GCN", "Label propagation")
    return panel.columns([i for i, title in enumerate(panel.header) if title not in left_out])


def first_table() -> Panel:
    shown = compare(stored("default"), datasets=["citeseer", "blogcatalog"], models=MAIN_MODELS)
    return Layout(shown).scores[0]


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
    table = Renderer(
        stored(name),
        by="frequency",
        metrics=["macro_f1"],
        baseline="gcn",
        datasets=["multilabel"],
        models=["gcn", "ml-gcn"],
    ).table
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
        name = "citation-rivals" if model in CITATION_RIVALS else "default"
        lines.append([CITATION_RIVALS.get(model) or names.model_name(model)])
        for dataset, figure in zip(datasets, theirs, strict=True):
            lines[-1] += [score(name, dataset, model, "accuracy"), quoted(figure)]
    titles = [title for dataset in datasets for title in (names.dataset_name(dataset), "published")]
    return plain(["Model", *titles], lines)


def beside(columns: Columns, models: Sequence[str], theirs: Figures) -> Panel:
    """A row for each of our models, and then other people's figures."""
    lines = [
        [names.model_name(model), *(score(s, d, model, m) for d, (s, m) in columns.items())]
        for model in models
    ]
    lines += [[title, *map(quoted, figures)] for title, figures in theirs.items()]
    return plain(["", *map(names.dataset_name, columns)], lines)


def zhao() -> Panel:
    columns = dict.fromkeys(["humloc", "eukloc", "pcg"], ("default", "macro_ap"))
    columns["blogcatalog"] = "blogcatalog-published", "macro_ap"
    return beside(columns, ["prior", "gcn", "multifix", "corgcn", "fusion"], ZHAO)


def top_k() -> Panel:
    datasets = "ppi-node2vec", "wikipedia", "blogcatalog"
    columns = dict.fromkeys(datasets, ("top-k", "micro_f1@topk"))
    return beside(columns, ["prior", "deepwalk", "gcn", "ml-gcn", "fusion"], COGDL)


def heterophilous() -> Panel:
    columns = dict.fromkeys(["chameleon", "squirrel", "actor"], ("more-graphs", "accuracy"))
    columns |= dict.fromkeys(["minesweeper", "tolokers"], ("more-graphs", "roc_auc"))
    panel = beside(columns, ["prior", "gcn", "ml-gcn", "fusion"], HETEROPHILOUS)
    classic = [score("classic", dataset, "gcn", metric) for dataset, (_, metric) in columns.items()]
    panel.body.insert(4, [Cell(text) for text in ["GCN, recipe of Luo et al.", *classic]])
    return panel


def featureless() -> Panel:
    graphs = stored("more-graphs")
    shown = compare(graphs, ["micro_f1"], "wide", baseline="gcn", datasets=["multilabel"])
    return Layout(shown).scores[0]


TABLES: dict[str, Callable[[], Panel]] = {
    "headline": headline,
    "first": first_table,
    "fair-micro": lambda: scores("fair", "micro_f1"),
    "fair-macro": lambda: scores("fair", "macro_f1"),
    "fair-ap": lambda: scores("fair", "macro_ap"),
    "one-split": one_split,
    "fair-frequency": lambda: gain_by_frequency("fair"),
    "default-frequency": lambda: gain_by_frequency("default"),
    "default-micro": lambda: scores("default", "micro_f1", MAIN_MODELS),
    "default-macro": lambda: scores("default", "macro_f1", MAIN_MODELS),
    "default-others": lambda: scores("default", "micro_f1", OTHERS, tests=False),
    "tuned-micro": lambda: scores("tuned", "micro_f1"),
    "tuned-macro": lambda: scores("tuned", "macro_f1"),
    "tuned-threshold": tuned_threshold,
    "planetoid": planetoid,
    "zhao": zhao,
    "top-k": top_k,
    "heterophilous": heterophilous,
    "featureless": featureless,
}


def gain_figure() -> Plot:
    """ML-GCN minus GCN on each dataset that was tuned, before and after."""
    sides = {
        "Default recipes": compared("default", "micro_f1", MAIN_MODELS),
        "Both tuned equally": compared("fair", "micro_f1"),
    }
    after: dict[str, Any] = {"color": "#009E73", "marker": "^", "linestyle": "none"}
    looks = dict(zip(sides, [after | {"markerfacecolor": "white"}, after], strict=True))
    datasets = list(compared("fair", "micro_f1").cells["dataset_name"].unique())
    frame = pd.concat(own.cells.assign(side=side, title="") for side, own in sides.items())

    def draw(axes: Axes, cells: pd.DataFrame) -> None:
        axes.axhline(0, color="black", linewidth=0.6)
        for shift, side in zip((-0.14, 0.14), sides, strict=True):
            own = cells[cells["side"] == side]
            places = own["dataset_name"].map(datasets.index) + shift
            axes.errorbar(places, own["diff"], own["ci_high"] - own["diff"], **looks[side])
        axes.set_xticks(range(len(datasets)), datasets)
        axes.locator_params(axis="y", nbins=9)
        axes.grid(axis="y")

    label = "ML-GCN minus GCN (micro-F1 points)"
    facets = Facets(WIDTH, "", label, looks, "side", "title", panel_height=2.3, panel_width=WIDTH)
    shown = frame[(frame["model"] == "ml-gcn") & frame["dataset_name"].isin(datasets)]
    return next(facets.plots("ml-gcn-minus-gcn", "", shown, draw))


def figures() -> Iterator[tuple[Path, Plot]]:
    yield PUBLISHED / "fair", gain_figure()
    for folder in *sorted(PUBLISHED.glob("ablation-*")), PUBLISHED / "robustness":
        plots = list(Gallery.of(stored(folder.name), folder).plots("ablation", ["micro_f1"]))
        for plot in plots if folder.name == "robustness" else plots[:1]:
            yield folder, plot


def texts() -> Iterator[tuple[Path, str]]:
    for archive in sorted(PUBLISHED.glob(f"*/{ARCHIVE}")):
        for name, pieces in Renderer(stored(archive.parent.name)).files().items():
            if name != "scores.csv" or archive.parent.name in WITH_EVERY_SCORE:
                yield archive.parent / "tables" / name, "".join(pieces)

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
    for folder, plot in figures():
        replace_file(folder / "figures" / f"{plot.name}.png", export(plot.figure())["png"])
    return 0


if __name__ == "__main__":
    sys.exit(main(check="--check" in sys.argv))
