"""Training a pack under a Lightning `Trainer`."""

import logging
import warnings

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from bench.datamodules.datamodule import GraphDataModule
from bench.models.base import NodeClassifier
from bench.plan.experiments import Job, model_arguments
from bench.training.history import History, Report


def quiet_lightning() -> None:
    """Its notices and tips are about choices that the suite has made on purpose."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", module=name)
    warnings.filterwarnings("ignore", message="Sparse (CSR|CSC|invariant)")


def build(job: Job, seeds: list[int]) -> tuple[NodeClassifier, GraphDataModule]:
    settings = job.experiment.settings
    data = GraphDataModule(
        job.graph,
        seeds,
        job.split_rule,
        settings["data"],
        steps_per_epoch=settings["train"]["epochs"],
    )
    torch.manual_seed(seeds[0])  # for models that draw from torch; those train one seed at a time
    return job.spec.load_class().for_data(data, **model_arguments(job.experiment)), data


def fit(
    model: NodeClassifier, data: GraphDataModule, device: torch.device, report: Report | None = None
) -> History:
    """Train, and leave the model on `device` with each seed's selected weights.

    Our epochs are the steps of one Lightning epoch, which spares its work between epochs.
    """
    history = History(model.seeds, model.recipe, report)
    interval = model.recipe.validation_interval
    trainer = Trainer(
        accelerator=device.type,
        devices=[device.index] if device.type == "cuda" else 1,
        plugins=[LightningEnvironment()],  # a lone process, even inside a SLURM or MPI job
        max_epochs=1,
        val_check_interval=interval,
        callbacks=[history],
        inference_mode=False,
        barebones=True,
    )
    trainer.fit(model, datamodule=data)
    if history.active.any() and history.epoch % interval:
        trainer.validate(model, datamodule=data, verbose=False)
    history.restore_best(model)
    model.to(device).eval()
    return history
