"""`list`, `inspect` and `fetch`."""

import json
import logging
from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

from bench.cli.options import DataDir, Datasets, Overrides
from bench.errors import BenchError, DataUnavailable, unknown_name

log = logging.getLogger(__name__)

WIDTH = 22  # of the column of names


def list_names() -> None:
    """Name the datasets, the models with their settings, the metrics and the configs."""
    from bench.datamodules.catalog import GROUPS
    from bench.models.catalog import MODELS
    from bench.plan.config import shipped_configs
    from bench.report.names import METRICS

    print("Datasets")
    for group, members in GROUPS.items():
        print(f"  {group}: {', '.join(members)}")
    print("  also: synthetic, facebook:EGO, a PATH or MODULE:CALLABLE")
    print("\nModels")
    for name, spec in MODELS.items():
        print(f"  {name:<{WIDTH}} {spec.summary}")
        if settings := ", ".join(spec.settings.model_fields):
            print(f"  {'':<{WIDTH}}   model.*: {settings}")
    print("  also: MODULE:CALLABLE, ml-gcn+MODEL, partly-ml-gcn+MODEL, correct-and-smooth+MODEL")
    print(f"\nMetrics\n  {', '.join(METRICS)}")
    print("\nConfigs")
    for name, path in shipped_configs().items():
        first_line = path.read_text(encoding="utf-8").partition("\n")[0]
        print(f"  {name:<{WIDTH}} {first_line.removeprefix('# ')}")


def inspect(
    dataset: Annotated[str, Argument(metavar="DATASET", help="A name, PATH or MODULE:CALLABLE.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    overrides: Overrides = None,
    data_dir: DataDir = None,
) -> None:
    """Explain a dataset: its size, labels, split, source and what reading it dropped."""
    from bench.datamodules.catalog import builtin_entry, load_graph, resolve_dataset
    from bench.datamodules.settings import (
        DataSettings,
        SplitRule,
        SyntheticSettings,
        check_split_changes,
    )
    from bench.datamodules.splits import turns, warn_of_untrained_labels
    from bench.datamodules.summary import describe, summarise
    from bench.plan.overrides import parse_overrides

    changes = parse_overrides(overrides)
    sections = {
        "data": DataSettings.model_fields,
        "synthetic": SyntheticSettings.model_fields,
        "split": SplitRule.model_fields,
    }
    valid = [f"{section}.{name}" for section, fields in sections.items() for name in fields]
    for section, values in changes.items():
        for key in (f"{section}.{name}".lstrip(".") for name in values):
            if key not in valid:
                raise unknown_name("setting of inspect", key, valid)
    data = DataSettings.parse(changes.get("data", {}), "data")
    synthetic = SyntheticSettings.parse(changes.get("synthetic", {}), "synthetic")
    source, split = resolve_dataset(dataset), changes.get("split", {})
    entry = builtin_entry(source)
    check_split_changes(entry.split if entry else None, split)

    graph = load_graph(source, data, synthetic, data_dir)
    rule = graph.default_split.updated(split)
    summary = summarise(graph, source, rule)
    if split and "error" in summary["split"]:
        raise BenchError(summary["split"]["error"])
    print(json.dumps(summary, indent=2) if as_json else describe(summary))
    with suppress(BenchError):  # a split that does not fit has no labels to warn of
        seeds = (rule.folds or 1) if rule.whole_graphs else turns(graph, rule)
        warn_of_untrained_labels(graph, rule, range(seeds))


def fetch(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME ...]", help="The same as --datasets.")
    ] = None,
    datasets: Datasets = None,
    strict: Annotated[bool, Option("--strict", help="Fail if any file is missing.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Download datasets (all, unless some are named) into the cache, for use without a network."""
    from bench.datamodules.catalog import builtin_entry, group_members, resolve_dataset
    from bench.datamodules.download.files import ensure_files
    from bench.host import cache_dir
    from bench.plan.overrides import split_names

    asked = split_names([*(names or ()), *(datasets or ())]) or ["all"]
    named = [resolve_dataset(name) for name in asked if not group_members(name)]
    sources = dict.fromkeys([*(member for name in asked for member in group_members(name)), *named])
    ready: list[str] = []
    missing: list[str] = []
    for dataset in sources:
        entry = builtin_entry(dataset)
        if entry is None:
            log.info("%s needs no download.", dataset)
            continue
        for name, files in (
            (dataset, entry.files),
            (f"{dataset}'s published splits", entry.split_files),
        ):
            try:
                ensure_files(name, files, data_dir)
            except DataUnavailable as error:
                log.warning("%s", error)
                missing.append(name)
                break
        if dataset not in missing:
            ready.append(dataset)
    cache = cache_dir(data_dir)
    if as_json:
        print(json.dumps({"cache": str(cache), "ready": ready, "missing": missing}, indent=2))
    elif ready:
        print(f"In {cache}: {', '.join(ready)}")
    if missing and (strict or not ready or set(missing) & set(named)):
        raise DataUnavailable(f"Not fetched: {', '.join(missing)}.")
