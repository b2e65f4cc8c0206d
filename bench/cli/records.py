"""`merge`, `archive`, `rescore` and `verify`."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, echo

from bench.cli import options
from bench.errors import BenchError

log = logging.getLogger(__name__)


def merge(
    folders: Annotated[list[Path], Argument(metavar="FOLDER ...", help="They are only read.")],
    results: Annotated[Path, Option(metavar="DIR", help="The folder to add them to.")],
) -> None:
    """Join results folders, report records that disagree, and print the table."""
    from bench.report.escape import one_line
    from bench.report.tables import print_table, write_tables
    from bench.store.folder import ResultsFolder
    from bench.store.merge import merge_folders

    merged = merge_folders(folders, results)
    for conflict in merged.conflicts:
        log.warning("Records disagree: %s", one_line(conflict))
    counts = merged.added, merged.present, len(merged.conflicts)
    log.info("Records: %d added, %d already there, %d in disagreement.", *counts)
    contents = ResultsFolder(results).read()
    if contents.records or contents.failures:
        write_tables(contents, results)
        print_table(contents)
    raise Exit(1 if merged.conflicts else 0)


def archive(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A results folder. It is only read.")],
    output: Annotated[Path, Option(metavar="DIR", help="The folder to make.")],
    replace: Annotated[bool, Option("--replace", help="Replace DIR's archive.")] = False,
) -> None:
    """Put a run's records into one compact file, with its tables, to commit or share."""
    from bench.report.sources import read_folders
    from bench.report.tables import write_tables
    from bench.store.archive import archived_trials, write_archive

    contents = read_folders([folder])
    dropped = archived_trials(output) - {record.trial for record in contents.records}
    path = write_archive(output, contents.documents, replace)
    if dropped:
        log.warning("Trials of the replaced archive that the new one lacks: %d.", len(dropped))
    write_tables(contents, output)
    echo(path)


def rescore(
    results: options.Stored = None,
    metrics: Annotated[
        list[str] | None,
        Option(metavar="FILE:CALLABLE ...", help="Your own, such as my.py:coverage."),
    ] = None,
    data_dir: options.DataDir = None,
) -> None:
    """Compute the test scores that records lack, and your own, from the stored logits."""
    from bench import rescore as rescoring
    from bench.plan.overrides import split_names
    from bench.plan.sources import Graphs
    from bench.report.escape import one_line
    from bench.report.names import counted
    from bench.report.sources import find_folders, read_folders
    from bench.report.tables import write_tables
    from bench.store.agreement import trial_name

    [folder] = find_folders([results] if results else None)
    stored = len(read_folders([folder]).records)
    own = rescoring.users_metrics(split_names(metrics))
    outcome = rescoring.rescore(folder, own, Graphs(data_dir))
    for reason, (first, *others) in outcome.left.items():
        more = f" and {counted(len(others), 'other trial')}" if others else ""
        log.warning("%s", one_line(f"Not scored: {trial_name(first)}{more}: {reason.rstrip('.')}."))
    echo(f"Added test scores to {outcome.added} of {counted(stored, 'record')}.")
    if outcome.added:
        write_tables(read_folders([folder]), folder)
        log.info("Validation scores cannot be added, as only the test nodes' logits are stored.")
    for metric in own if outcome.added else ():
        direction = "lower" if metric.stored.lower_is_better else "higher"
        log.info("`table --metrics %s` shows yours, taking %s as better.", metric.name, direction)
    raise Exit(1 if outcome.left else 0)


def verify(
    results: options.Stored = None,
    datasets: Annotated[
        list[str] | None, Option(metavar="all|NAME ...", help="Stored datasets.")
    ] = None,
    models: Annotated[
        list[str] | None, Option(metavar="all|NAME ...", help="Stored models.")
    ] = None,
    seeds: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Seeds 0 to N-1.", show_default="the first stored"),
    ] = None,
    everything: Annotated[bool, Option("--all", help="Every matching record.")] = False,
    tolerance: Annotated[
        float | None,
        Option(min=0, metavar="GAP", help="For scores in 0 to 1.", show_default="1e-6"),
    ] = None,
    data_dir: options.DataDir = None,
    **hardware: Any,
) -> None:
    """Train stored trials again and say whether their scores come back. Stores nothing.

    By default it takes a sample in which every dataset and every model appears. The devices and
    threads are those of the records, unless others are given.
    """
    from bench.plan.sources import Graphs
    from bench.report.escape import one_line
    from bench.report.sources import find_folders, read_folders
    from bench.store.agreement import TOLERANCE, trial_name
    from bench.verify import choose_records, rerun

    tolerance = TOLERANCE if tolerance is None else tolerance
    if not tolerance < 1:
        raise BenchError(f"Scores lie in 0 to 1, so --tolerance must be below 1, not {tolerance}.")
    stored = read_folders(find_folders([results] if results else None)).records
    chosen = choose_records(stored, datasets, models, seeds, everything)
    log.info("Training %d of %d stored trials again.", len(chosen), len(stored))
    verdicts = rerun(chosen, stored, hardware, Graphs(data_dir), tolerance)
    for verdict in verdicts:
        reason = f": {verdict.reason}" if verdict.reason else ""
        echo(one_line(f"{verdict.status:8} {trial_name(verdict.record)}{reason}"))
    same = sum(verdict.status == "same" for verdict in verdicts)
    echo(f"The scores of {same} of {len(verdicts)} trials came back, to within {tolerance:g}.")
    if any(verdict.status == "differs" for verdict in verdicts):
        log.info(
            "Another processor, library or BLAS kernel (OPENBLAS_CORETYPE) rounds differently, and "
            "training magnifies that. Match the original's, or widen --tolerance."
        )
    raise Exit(0 if same == len(verdicts) else 1)
