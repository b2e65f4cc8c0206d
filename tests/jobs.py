"""Planning and training in the test's own process."""

import io

import numpy as np
import torch

from bench.plan.config import Config
from bench.plan.estimates import estimate
from bench.plan.packs import Pack
from bench.plan.request import Request
from bench.plan.sources import Source
from bench.training.fit import quiet_lightning
from bench.training.trials import train_pack


def named(name):
    return Source(name, name)


def plan_jobs(dataset, model, settings=None, config=None):
    return Request.read(dataset, model, config or Config("test"), settings).plan().jobs


def train(dataset, model, settings=None, seeds=(0,), device="cpu", config=None, **options):
    quiet_lightning()
    (job,) = plan_jobs(dataset, model, settings, config)
    return train_pack(Pack(job, tuple(seeds), estimate(job), **options), torch.device(device))


def logits_of(trial):
    return np.load(io.BytesIO(trial.test_scores))["logits"]
