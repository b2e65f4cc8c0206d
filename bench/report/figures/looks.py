"""A model's colour, marker and dashes, which depend on its name alone."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any

from bench.report.statistics.rows import Row, grouped, settings_order

Look = dict[str, Any]

# A look follows from the place. A model that is not here needs no entry.
LISTED = [
    *("gcn", "partly-ml-gcn", "ml-gcn", "prior", "mlp", "label-propagation", "deepwalk", "cheb"),
    *("sage", "gat", "appnp", "gcnii", "fusion", "planetoid", "grand", "multifix", "corgcn"),
]
# Okabe and Ito's colours for colour-blind readers, less yellow, and then mostly Paul Tol's.
COLOURS = [
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999933"),
    *("#8C510A", "#AA4499", "#888888", "#332288", "#882255", "#44AA99", "#EE8866", "#225522"),
    "#9988DD",
]
MARKERS = [*"os^Dv<>PXp*hdx+", (4, 1, 0), (6, 2, 0)]
DASHES = ["-", "--", ":", "-."]
# Other models have hollow markers, and colours far from those of the three main models.
_OTHER_COLOURS = [
    *("#E6002E", "#7A1FD1", "#E0189A", "#1A1AC8", "#9E1010", "#44506B", "#C400E0", "#5C4300"),
    "#FF5C5C",
]
_HOLLOW_MARKERS = "os^Dv<>PXph"


def style(position: int) -> Look:
    """The look of one of several series."""
    return {
        "color": COLOURS[position % len(COLOURS)],
        "marker": MARKERS[position % len(MARKERS)],
        "linestyle": DASHES[position % len(DASHES)],
    }


def look(model: str, variant: int = 0) -> Look:
    """A model's further variants keep its colour, and take other markers and dashes."""
    if model in LISTED:
        place = LISTED.index(model)
        return style(place + variant) | {"color": COLOURS[place]}
    colour, marker, dashes = hashlib.sha256(model.encode(errors="replace")).digest()[:3]
    return {
        "color": _OTHER_COLOURS[colour % len(_OTHER_COLOURS)],
        "marker": _HOLLOW_MARKERS[(marker + variant) % len(_HOLLOW_MARKERS)],
        "markerfacecolor": "white",
        "linestyle": DASHES[(dashes + variant) % len(DASHES)],
    }


def looks_of(
    rows: Iterable[Row], called: Callable[[Row], str] = lambda row: row.method_name
) -> dict[str, Look]:
    """A legend: by what each row is called, in reading order, its look."""
    in_order = sorted(rows, key=lambda row: (row.model_order, settings_order(row.variant)))
    found = {
        name: look(model, variant)
        for model, own in grouped(in_order, lambda row: row.model).items()
        for variant, name in enumerate(dict.fromkeys(map(called, own)))
    }
    return {called(row): found[called(row)] for row in in_order}
