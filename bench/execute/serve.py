"""The main loop of a local worker process."""

import os
import pickle
import sys
import threading
import time
from dataclasses import replace
from typing import Any

import psutil


def _die_with(runner: int) -> None:
    """A runner that is killed outright cannot end its workers, so they watch it."""
    try:
        process = psutil.Process(runner)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    finally:
        os._exit(1)


def serve(device: str, threads: str, runner: str) -> None:
    threading.Thread(target=_die_with, args=(int(runner),), daemon=True).start()
    # The pipes become private: what a model prints goes to standard error.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    def send(message: Any) -> None:
        try:
            pickle.dump(message, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
        except OSError:
            os._exit(1)

    from bench.execute import inside_worker  # slow, so it comes after the watch has begun

    inside_worker.prepare(device, int(threads))
    send("ready")
    graph = None
    while True:
        try:
            pickled_pack, new_graph = pickle.load(requests)
        except (EOFError, pickle.UnpicklingError):
            os._exit(0)
        graph = new_graph or graph
        pack = pickle.loads(pickled_pack)
        send(inside_worker.train(replace(pack, job=replace(pack.job, graph=graph)), device, send))
