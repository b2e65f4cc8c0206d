"""Fusion's cost: a table of inputs for every node, made once, and a small network on its rows."""

from typing import Any

from bench.models.costs import ENTRY, FLOAT, LIBRARIES, STEP_WORK, Estimate, Sizes
from bench.models.settings import FusionSettings

CANDIDATES = 8192  # look-alikes are sought among this many nodes, so the search stays linear
UNLABELLED, TARGETS_EVERY = 512, 5  # the consistency loss's nodes a step, and steps between targets


def fusion_cost(model: dict[str, Any], sizes: Sizes) -> Estimate:
    nodes, labels, train, hidden = sizes.nodes, sizes.labels, sizes.train, model["hidden"]
    described, views = FusionSettings(dimensions=model["dimensions"]).sizes(sizes.features)
    is_consistent = model.get("consistency")  # which earlier records lack
    width = described + 2 * labels * views
    rows = nodes if model["smoothing"] or is_consistent else max(train, sizes.val, sizes.test)
    viewed, fitted = sizes.entries, 0
    if sizes.features:
        viewed += sizes.values + nodes * (model["lookalikes"] + described // 4)
        fitted = (sizes.features + min(nodes, CANDIDATES)) * (model["dimensions"] + labels)
    state = nodes * width + fitted
    solving = 25 * model["folds"] * labels * viewed * train / nodes
    stepped = train + (UNLABELLED + nodes / (3 * TARGETS_EVERY) if is_consistent else 0)
    step = STEP_WORK + stepped * (width + labels) * (2 * hidden + 100)
    return Estimate(
        fixed=LIBRARIES + 4 * viewed * ENTRY + 3 * nodes * described * FLOAT,
        per_seed=(4 * state + rows * (2 * width + 4 * hidden + 12 * labels)) * FLOAT,
        hot=(train * (2 * width + 4 * hidden) + nodes * width / 4) * FLOAT,
        work=4 * solving + 2000 * nodes * described + sizes.epochs * step,
    )
