"""The hot sparse products beside this machine's dense and memory limits, on one thread."""

import timeit

import numpy as np
import torch
from scipy.sparse.csgraph import reverse_cuthill_mckee
from threadpoolctl import threadpool_limits

from bench.datamodules import GraphDataModule
from bench.models.packed import sparse


def seconds(call):
    return min(timeit.repeat(call, number=3, repeat=7)) / 3


def product_seconds(matrix, width):
    operator = sparse.SparseOperator([matrix], torch.device("cpu"))
    x = torch.randn(1, matrix.shape[1], width)
    return seconds(lambda: operator @ x)


def main():
    torch.set_num_threads(1)
    threadpool_limits(1)
    square = torch.randn(1024, 1024)
    for name, matrix in {"torch": square, "NumPy": square.numpy()}.items():
        print(f"Dense, {name}: {2 * 1024**3 / seconds(lambda m=matrix: m @ m) / 1e9:.0f} GFLOP/s")
    for megabytes in (0.5, 8, 512):
        values = np.ones(int(megabytes * 2**18), np.float32)
        print(f"Reading {megabytes} MB: {values.nbytes / seconds(values.max) / 1e9:.0f} GB/s")

    print("\n| P X | Width | ms | GFLOP/s | GB/s read | ms unblocked | ms reordered | ms dense |")
    print("|---|---|---|---|---|---|---|---|")
    for dataset, width in {"pubmed": 16, "facebook": 256, "movie": 256}.items():
        p = GraphDataModule(dataset).inputs.propagation()
        taken = product_seconds(p, width)
        order = reverse_cuthill_mckee(p, symmetric_mode=True)
        reordered = product_seconds(p[order][:, order].sorted_indices(), width)
        limit, sparse.CACHE_BYTES = sparse.CACHE_BYTES, 2**60
        unblocked = product_seconds(p, width)
        sparse.CACHE_BYTES = limit
        rows, x = p[:1000].toarray(), np.ones((p.shape[1], width), np.float32)
        dense = seconds(lambda rows=rows, x=x: rows @ x) * p.shape[0] / len(rows)
        rate = p.nnz * width / taken / 1e9
        cells = taken * 1e3, 2 * rate, 4 * rate, unblocked * 1e3, reordered * 1e3, dense * 1e3
        print(f"| {dataset} | {width} | {' | '.join(f'{cell:.3g}' for cell in cells)} |")


if __name__ == "__main__":
    main()
