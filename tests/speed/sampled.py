"""Sampled training: its scores, its steps on a growing graph, its peak memory, and two ranks."""

import multiprocessing
import subprocess
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import pairwise
from statistics import mean, median

import psutil

import bench

GB, MB = 2**30, 2**20
SAMPLED = {"train.batch_size": 1024, "train.fanout": 10}
# The sampled settings were chosen on validation nodes of seed 1000.
COMPARED = {
    "pubmed": (5, {"split.kind": "random"}, SAMPLED | {"train.epochs": 30}),
    "com-dblp": (
        2,
        {},
        SAMPLED | {"train.batch_size": 8192, "train.epochs": 20, "train.validate_every": 2},
    ),
}
WARM_UP, STEPS = 20, 300


def synthetic(nodes):
    sizes = {"nodes": nodes, "edges": 10 * nodes, "features": 100, "labels": 100}
    return {f"synthetic.{name}": size for name, size in sizes.items()} | SAMPLED


def records_of(*arguments, **options):
    with tempfile.TemporaryDirectory() as folder:
        results = bench.run(*arguments, results=folder, devices="cpu", **options)
    assert not results.failures, results.failures[0].reason
    return results.records


def scores():
    print("| Test micro-F1 | Model | Seeds | Full-batch | Sampled |\n|---|---|--:|--:|--:|")
    for dataset, (seeds, shared, sampled) in COMPARED.items():
        for model in ("gcn", "ml-gcn"):
            runs = (
                records_of(dataset, model, seeds=seeds, overrides=settings)
                for settings in (shared, shared | sampled)
            )
            cells = (f"{mean(100 * r.scores['test']['micro_f1'] for r in own):.1f}" for own in runs)
            print(f"| {dataset} | {model} | {seeds} | {' | '.join(cells)} |", flush=True)


def measure_steps(nodes):
    """Median seconds of a step, its sampling and its reading of features; and its bytes."""
    from pytorch_lightning import Callback, Trainer

    from bench.datamodules.batch import NodeBatch
    from bench.execute import runtime
    from bench.models.packed import field, neighbours
    from bench.models.plain.rehearsal import PeakBytes
    from bench.training.fit import build
    from tests.jobs import plan_jobs

    runtime.prepare("cpu", 1)
    rows = [{"sampling": 0.0, "features": 0.0}]

    def timed(owner, name, part):
        def wrapper(*arguments, _call=getattr(owner, name)):  # noqa: B008
            start = time.perf_counter()
            result = _call(*arguments)
            rows[-1][part] += time.perf_counter() - start
            return result

        setattr(owner, name, wrapper)

    class Clock(Callback):
        def on_train_batch_end(self, *_):
            rows[-1]["end"] = time.perf_counter()
            rows.append({"sampling": 0.0, "features": 0.0})

    for owner, name in ((NodeBatch, "part"), (neighbours.Sampler, "draw"), (field, "numbered")):
        timed(owner, name, "sampling")
    timed(field, "_times", "features")
    model, data = build(plan_jobs("synthetic", "ml-gcn", synthetic(nodes))[0], [0])
    options = {"accelerator": "cpu", "limit_val_batches": 0, "barebones": True}
    Trainer(max_steps=WARM_UP + STEPS, callbacks=[Clock()], **options).fit(model, data)
    for before, row in pairwise(rows[:-1]):
        row["step"] = row["end"] - before["end"]
    found = {name: median(row[name] for row in rows[WARM_UP:-1]) for name in rows[1]}

    batches = iter(data.train_dataloader())
    next(batches)  # the shuffle belongs to the epoch
    tracemalloc.start()  # NumPy's arrays, beside torch's tensors
    with PeakBytes() as tensors:
        model.training_step(next(batches))["loss"].backward()
    return found | {"bytes": tensors.peak + tracemalloc.get_traced_memory()[1]}


def steps():
    print("| Nodes | A step, ms | Sampling | Reading features | Working MB |\n" + "|--:" * 5 + "|")
    for nodes in (500_000, 5_000_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            found = fresh.submit(measure_steps, nodes).result()
        shares = (f"{found[part] / found['step']:.0%}" for part in ("sampling", "features"))
        cells = f"{nodes:,}", f"{1000 * found['step']:.1f}", *shares, f"{found['bytes'] / MB:.0f}"
        print(f"| {' | '.join(cells)} |", flush=True)


def peak(nodes=5_000_000):
    """Of the whole command: its own process and its worker, each with a copy of the graph."""
    settings = [f"{key}={value}" for key, value in (synthetic(nodes) | {"train.epochs": 1}).items()]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "bench", "run", "--datasets", "synthetic", "--seeds", "1"]
        command += ["--models", "ml-gcn", "--devices", "cpu", "--memory", "12", "--results", folder]
        start, most = time.perf_counter(), 0
        run = psutil.Popen([*command, "--set", *settings], stdout=subprocess.DEVNULL)
        while run.poll() is None:
            with suppress(psutil.Error):
                most = max(most, sum(p.memory_info().rss for p in [run, *run.children(True)]))
            time.sleep(0.02)
    assert run.returncode == 0
    print(f"{nodes:,} nodes, one epoch: {time.perf_counter() - start:.0f} s, {most / GB:.1f} GB")


def ranks(rounds=3):
    print("| Hidden | One rank, s | Two ranks, s | Gain of the medians |\n" + "|--:" * 4 + "|")
    for hidden in (64, 256):
        settings = {"train.batch_size": 4096, "train.epochs": 5, "model.hidden": hidden}
        options = {"seeds": 1, "overrides": synthetic(500_000) | settings}
        seconds = {1: [], 2: []}
        for count in [1, 2] * rounds:
            seconds[count].append(
                records_of("synthetic", "ml-gcn", ranks=count, **options)[0].seconds
            )
        cells = " | ".join(", ".join(f"{each:.0f}" for each in own) for own in seconds.values())
        print(f"| {hidden} | {cells} | {median(seconds[1]) / median(seconds[2]):.2f} |", flush=True)


PARTS = {part.__name__: part for part in (scores, steps, peak, ranks)}
