"""Seconds a seed on one thread: stock PyG, expert PyG and this suite (`make speed`)."""

import argparse
import tempfile
import warnings
from statistics import geometric_mean, mean, median

import torch

import bench
from bench.datamodules import GraphDataModule
from bench.training.provenance import device_name
from tests.speed import pyg

COMPARED = dict.fromkeys(("cora", "citeseer", "pubmed"), "gcn")
COMPARED |= dict.fromkeys(("facebook", "yeast", "movie"), "ml-gcn")
COLUMNS = "Dataset|Model|Stock PyG|Expert PyG|This suite|Against expert|ML-GCN / GCN|F1 PyG|F1 here"


def ours(dataset, device):
    """By model, the mean `seconds` and micro-F1 of a default run of ten seeds."""
    with tempfile.TemporaryDirectory() as folder:
        results = bench.run(dataset, "gcn,ml-gcn", results=folder, devices=device, workers=1)
    assert not results.failures, results.failures[0].reason
    figures = {}
    for model in ("gcn", "ml-gcn"):
        records = [record for record in results.records if record.experiment.model == model]
        scores = (record.scores["test"]["micro_f1"] for record in records)
        figures[model] = mean(record.seconds for record in records), mean(scores)
    return figures


def compare(dataset, device, repeats, stock):
    model = COMPARED[dataset]
    data = GraphDataModule(dataset, data={"features": "row" if model == "gcn" else "raw"}).data
    # In turns, so that a machine whose speed drifts treats both sides alike.
    rounds = [(pyg.one_seed(data, True, device), ours(dataset, device)) for _ in range(repeats)]
    expert = median(theirs[0] for theirs, _ in rounds)
    seconds = {name: median(own[name][0] for _, own in rounds) for name in ("gcn", "ml-gcn")}
    cells = [
        dataset,
        model,
        f"{pyg.one_seed(data, False, device)[0]:.1f}" if stock else "-",
        f"{expert:.2f}",
        f"{seconds[model]:.3f}",
        f"{expert / seconds[model]:.1f}×",
        f"{seconds['ml-gcn'] / seconds['gcn']:.2f}",
        f"{100 * rounds[0][0][1]:.1f}",
        f"{100 * rounds[0][1][model][1]:.1f}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return expert / seconds[model]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", choices=COMPARED, default=list(COMPARED))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeats", type=int, default=1, help="report the median of so many")
    parser.add_argument("--no-stock", action="store_true", help="skip the slowest column")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", message="Sparse")
    torch.set_num_threads(1)
    tiny = GraphDataModule("synthetic", synthetic={"nodes": 50, "edges": 100}).data
    pyg.one_seed(tiny, True, options.device)  # lazy imports are no part of a baseline's time

    print(f"{device_name(torch.device(options.device))}, torch {torch.__version__}\n")
    print(f"| {COLUMNS.replace('|', ' | ')} |\n|{'---|' * (COLUMNS.count('|') + 1)}")
    arguments = options.device, options.repeats, not options.no_stock
    gains = [compare(dataset, *arguments) for dataset in options.datasets]
    print(f"\nGeometric mean against expert PyG: {geometric_mean(gains):.1f}×")


if __name__ == "__main__":
    main()
