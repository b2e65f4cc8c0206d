import logging
import os
import threading

import pytest

from tests.bench.tracking.server import Server


@pytest.fixture(scope="module", autouse=True)
def no_account(tmp_path_factory):
    """Nobody's login or settings are found, and the only server is a closed loopback port."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - {"WANDB_MODE", "WANDB_ERROR_REPORTING"}:
            if name.startswith("WANDB_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        home = tmp_path_factory.mktemp("home")
        for name in ("HOME", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR"):
            patch.setenv(name, str(home))
        patch.setenv("NETRC", str(home / "netrc"))
        patch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
        yield


@pytest.fixture
def server(monkeypatch):
    with Server() as running:
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.delenv("WANDB_MODE")
        monkeypatch.setenv("WANDB_BASE_URL", running.url)
        monkeypatch.setenv("WANDB_API_KEY", "x" * 40)
        yield running
        running.answering.set()
        running.shutdown()


@pytest.fixture
def warnings(monkeypatch):
    """The warnings logged, whichever way an earlier `main` has left the logger."""
    lines, handler = [], logging.Handler(logging.WARNING)
    handler.emit = lambda record: lines.append(record.getMessage())
    monkeypatch.setattr(logging.getLogger("bench.tracking"), "handlers", [handler])
    return lines


@pytest.fixture
def command(monkeypatch):
    """Runs the command line in this process, and returns its status."""
    from bench.cli import main

    for name in ("handlers", "propagate", "level"):
        logger = logging.getLogger("bench")
        monkeypatch.setattr(logger, name, getattr(logger, name))

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code

    return call
