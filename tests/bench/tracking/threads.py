"""Pools whose workers are threads, since a worker process takes seconds to start."""

import random
import threading
import time

import torch

from bench.execute.devices import Hardware
from bench.execute.pool import Pool
from bench.execute.protocol import Progress
from bench.training.fit import quiet_lightning
from bench.training.trials import train_pack

_ONE_AT_A_TIME = threading.Lock()  # torch's random state is global


class ThreadWorker:
    def __init__(self, packs):
        self.packs = packs

    def wait_until_ready(self):
        quiet_lightning()

    def train(self, pack, report):
        self.packs.append(pack)
        with _ONE_AT_A_TIME:
            outcomes = train_pack(pack, torch.device("cpu"), lambda *news: report(Progress(*news)))
        time.sleep(random.random() / 50)  # so that packs come back in no fixed order
        return outcomes

    def kill(self):
        pass


def use_threads(monkeypatch, module):
    """Make `module` train in this process. Returns the packs that it goes on to train."""
    packs = []

    def open_pool(resources):
        hardware = Hardware(("cpu",) * (resources.workers or 1), 1, 2**36)
        return Pool(hardware, None, lambda *_: ThreadWorker(packs))

    monkeypatch.setattr(f"{module}.open_pool", open_pool)
    return packs
