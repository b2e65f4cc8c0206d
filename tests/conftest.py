import gc
import os
import sys
from functools import cache

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

gc.set_threshold(100_000)  # as the command line does
MIRROR = os.environ.get("BENCH_MIRROR")
os.environ |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "OMP_NUM_THREADS": "1"}


def pytest_collection_finish():
    # Each Trainer reads every package's metadata for plugins, which is a tenth of a tiny trial.
    if registry := sys.modules.get("lightning_fabric.utilities.registry"):
        registry.entry_points = cache(registry.entry_points)
    # As in a worker: else the collection after each pack walks all the libraries' objects.
    gc.collect()
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not MIRROR:
        pytest.skip("set BENCH_MIRROR to test on the real datasets")
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no GPU")


@pytest.fixture
def in_threads(monkeypatch):
    from tests.bench.execute.harness import ThreadWorker  # NumPy must load after OMP_NUM_THREADS

    monkeypatch.setattr("bench.execute.executors.LocalWorker", ThreadWorker)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test reads the user's cache or reaches beyond this machine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_DATA_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("BENCH_OFFLINE", "1")
        if MIRROR and "://" not in MIRROR:
            patch.setenv("BENCH_MIRROR", os.path.realpath(MIRROR))
        yield
