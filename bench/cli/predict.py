"""`predict`."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from bench.cli import options


def predict(
    datasets: Annotated[list[str], Option(metavar="NAME|PATH", help="One dataset.")],
    output: Annotated[
        Path | None, Option(metavar="FILE", help="A .csv, .tsv or .xlsx file.")
    ] = None,
    models: Annotated[
        list[str] | None,
        Option(
            metavar="NAME ...",
            help="Of several, the best on validation nodes.",
            show_default="a blend of fusion, trees, sage and ml-gcn",
        ),
    ] = None,
    save_model: Annotated[
        Path | None, Option(metavar="PATH", help="Keep the model as one file.")
    ] = None,
    load_model: Annotated[
        Path | None, Option(metavar="PATH", help="Apply a kept model, and train nothing.")
    ] = None,
    nodes: Annotated[
        str | None,
        Option(metavar="same|new", help="What a kept model's ids are here.", show_default="judged"),
    ] = None,
    node_embeddings: Annotated[
        Path | None, Option(metavar="FILE", help="Also write each node's hidden vector.")
    ] = None,
    label_embeddings: Annotated[
        Path | None, Option(metavar="FILE", help="Also write ML-GCN's label vectors.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="Decides split and weights.", show_default="0")
    ] = None,
    seeds: Annotated[
        int | None, Option(min=1, metavar="N", help="How many, from --seed on.", show_default="1")
    ] = None,
    config: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The recipe.", show_default="default")
    ] = None,
    overrides: options.Overrides = None,
    results: options.Results = None,
    data_dir: options.DataDir = None,
    **hardware: Any,
) -> None:
    """Write labels and probabilities for every node, training first if no weights are saved."""
    from bench.prediction import predict as prediction

    try:
        prediction.predict(
            datasets,
            models,
            output,
            node_embeddings=node_embeddings,
            label_embeddings=label_embeddings,
            save_model=save_model,
            load_model=load_model,
            nodes=nodes,
            seed=seed,
            seeds=seeds,
            config=config,
            overrides=overrides,
            results=results,
            data_dir=data_dir,
            **hardware,
        )
    except prediction.TrialFailed as error:
        logging.getLogger(__name__).error("%s", error)
        raise Exit(1) from None
