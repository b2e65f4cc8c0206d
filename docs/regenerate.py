"""`make tables`: the published tables and figures, and the manual's tables, from the records.

With `--check` nothing is written, and a table that differs makes the exit status 1.
"""

import ast
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from bench.datamodules.catalog import GROUPS
from bench.datamodules.settings import DataSettings, NoiseSettings, SplitRule, SyntheticSettings
from bench.models.catalog import CATALOG, MAIN_MODELS
from bench.models.settings import DecisionSettings, MLGCNSettings, TrainSettings
from bench.report import names
from bench.report.comparison import USUAL, Comparison, compare
from bench.report.figures.canvas import Plot, export, looks_of
from bench.report.figures.catalog import Gallery
from bench.report.figures.scores import Scores
from bench.report.figures.standings import places, standings, standings_plot, with_untuned
from bench.report.tables import Renderer
from bench.report.tables.layouts import DASH, Cell, Layout, Panel
from bench.report.tables.typeset import markdown_grid
from bench.settings import Settings
from bench.store.archive import ARCHIVE
from bench.store.files import replace_file
from bench.store.folder import Contents, ResultsFolder

ROOT = Path(__file__).parents[1]
PUBLISHED = ROOT / "results" / "published"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?P<start><!-- table: (?P<name>[\w-]+) -->\n).*?(?=<!-- end -->)", re.DOTALL)
WIDTH = 6.75

FUSION_WAS_MADE_ON = {*GROUPS["all"]}
SECTIONS: dict[str, type[Settings]] = {
    "data": DataSettings,
    "split": SplitRule,
    "model": MLGCNSettings,
    "train": TrainSettings,
    "decision": DecisionSettings,
    "noise": NoiseSettings,
    "synthetic": SyntheticSettings,
}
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


@cache
def leaderboard(datasets: tuple[str, ...] = (), models: tuple[str, ...] = ()) -> Comparison:
    chosen: dict[str, Any] = {"datasets": datasets, "models": models}
    return compare(stored("fair"), layout="paper", baseline="gcn", **chosen)


def tuned() -> Panel:
    """The paper layout turned over, without its ranks."""
    panel = Layout(leaderboard()).scores[0]
    columns = range(panel.labels, len(panel.header) - 1)
    body = [
        [Cell(panel.groups[i]), Cell(panel.header[i]), *(line[i] for line in panel.body)]
        for i in columns
    ]
    return Panel("", ["Dataset", "Metric", *(line[0].text for line in panel.body)], body, 2)


def untuned() -> Panel:
    board = leaderboard()
    cells = with_untuned(board, board.cells.dropna(subset="mean"))
    means = cells.pivot_table("untuned", "dataset_name", "method", sort=False)[board.methods]
    texts = means.map("{:.1f}".format, na_action="ignore").reset_index(drop=True)
    return Panel.of("", means.index.to_frame(False, "Dataset"), texts)


def ranks() -> Panel:
    cells = places(leaderboard(), USUAL)
    table = standings(cells)
    unseen = cells[~cells["dataset"].isin(FUSION_WAS_MADE_ON)].groupby("method")["rank"].mean()
    multilabel = leaderboard(("multilabel",)).rankings[USUAL].mean_ranks
    figures = {
        method: [
            f"{own['rank']:.1f} ({own['low']:.1f} to {own['high']:.1f})",
            *map(quoted, (own["untuned_rank"], multilabel.get(method), unseen.get(method))),
            f"{own['untuned_seconds']:.2f}",
            f"{own['seconds']:.1f}",
        ]
        for method, own in table.iterrows()
    }
    for method in [own for own in multilabel if own not in figures]:
        figures[method] = [DASH, DASH, quoted(multilabel[method]), *[DASH] * 3]
    header = ["Model", "Mean rank", "Untuned", "Multi-label", "New to fusion"]
    lines = [[str(method), *own] for method, own in figures.items()]
    return plain([*header, "Seconds, untuned", "Seconds, tuned"], lines)


def ml_gcn() -> Panel:
    return next(Layout(leaderboard(models=("gcn", "ml-gcn"))).differences)


def first_table() -> Panel:
    shown = compare(stored("default"), datasets=["citeseer", "blogcatalog"], models=MAIN_MODELS)
    return Layout(shown).scores[0]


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


def _meanings(kind: type[Settings]) -> dict[str, str]:
    """The text that stands under each field in the source."""
    found = {}
    for owner in (own for own in kind.__mro__ if issubclass(own, Settings)):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for field, text in pairwise(getattr(definition, "body", [])):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[ast.unparse(field.target)] = ast.literal_eval(text.value)
    return found


def _values(field: Any) -> str:
    """The default, and then any other choices."""
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    values = dict.fromkeys(map(names.value_text, (field.default, *choices)))
    return ", ".join(f"`{value}`" for value in values if value != "null")


def settings() -> str:
    lines = [
        f"| `{section}.{name}` | {_values(field)} | {_meanings(kind).get(name, '')} |"
        for section, kind in SECTIONS.items()
        for name, field in kind.model_fields.items()
    ]
    return "\n".join(["| Key | Default, other choices | Meaning |", "|---|---|---|", *lines])


def model_settings() -> str:
    lines = ["| Model | Is | Its own settings, with their defaults |", "|---|---|---|"]
    shared = MLGCNSettings.model_fields
    for name, spec in CATALOG.items():
        own = [
            f"`{key}={names.value_text(field.default).replace('null', 'none')}`"
            for key, field in spec.settings.model_fields.items()
            if key not in shared or field.default != shared[key].default
        ]
        lines.append(f"| `{name}` | {spec.summary} | {', '.join(own)} |")
    return "\n".join(lines)


TABLES: dict[str, Callable[[], Panel | str]] = {
    "first": first_table,
    "tuned": tuned,
    "untuned": untuned,
    "ranks": ranks,
    "ml-gcn": ml_gcn,
    "recipes": lambda: scores("default", "micro_f1", MAIN_MODELS),
    "planetoid": planetoid,
    "zhao": zhao,
    "top-k": top_k,
    "heterophilous": heterophilous,
    "settings": settings,
    "models": model_settings,
}


def figures() -> Iterator[tuple[Path, Plot]]:
    board = leaderboard()
    plot = next(standings_plot(Scores(board, USUAL, WIDTH, looks_of(board.methods))))
    yield PUBLISHED / "fair", plot._replace(name="standings")
    for folder in *sorted(PUBLISHED.glob("ablation-*")), PUBLISHED / "robustness":
        plots = list(Gallery.of(stored(folder.name), folder).plots("ablation", ["micro_f1"]))
        for plot in plots if folder.name == "robustness" else plots[:1]:
            yield folder, plot


def texts() -> Iterator[tuple[Path, str]]:
    for archive in sorted(PUBLISHED.glob(f"*/{ARCHIVE}")):
        for name, pieces in Renderer(stored(archive.parent.name)).files().items():
            if name != "scores.csv":  # which is ten times the size of its archive
                yield archive.parent / "tables" / name, "".join(pieces)

    def filled(block: re.Match[str]) -> str:
        table = TABLES[block["name"]]()
        return f"{block['start']}\n{table if isinstance(table, str) else markdown_grid(table)}\n\n"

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
