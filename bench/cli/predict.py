"""`predict`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from bench.cli import options


def predict(
    datasets: Annotated[list[str], Option(metavar="NAME|PATH", help="One dataset.")],
    output: Annotated[Path, Option(metavar="FILE", help="A .csv, .tsv or .xlsx file.")],
    models: Annotated[
        list[str] | None, Option(metavar="NAME", help="One model.", show_default="ml-gcn")
    ] = None,
    node_embeddings: Annotated[
        Path | None, Option(metavar="FILE", help="Also write each node's hidden vector.")
    ] = None,
    label_embeddings: Annotated[
        Path | None, Option(metavar="FILE", help="Also write ML-GCN's label vectors.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Decides split and weights.")] = 0,
    config: options.ConfigName = "default",
    overrides: options.Overrides = None,
    results: options.Results = None,
    data_dir: options.DataDir = None,
    devices: options.Devices = None,
    workers: options.Workers = None,
    threads: options.Threads = 1,
    memory: options.Memory = None,
) -> None:
    """Write labels and probabilities for every node, training first if no weights are saved."""
    from bench.prediction import predict as prediction

    try:
        prediction.predict(
            datasets,
            models or "ml-gcn",
            output,
            node_embeddings=node_embeddings,
            label_embeddings=label_embeddings,
            seed=seed,
            config=config,
            overrides=overrides,
            results=results,
            data_dir=data_dir,
            devices=devices,
            workers=workers,
            threads=threads,
            memory=memory,
        )
    except prediction.TrialFailed as error:
        logging.getLogger(__name__).error("%s", error)
        raise Exit(1) from None
