# As papers on embeddings test: 90% of the nodes train, none validates. Read `micro_f1@topk`.
extends: default
datasets: [ppi-node2vec, wikipedia, blogcatalog]
models: [prior, deepwalk, gcn, ml-gcn, fusion]
split: {kind: random, train: 0.9, val: 0, test: 0.1}
train: {select: last}
decision: {rule: 0.5}

per_model:
  deepwalk:  # as in its paper; the default of 10 is too few on BlogCatalog
    model: {walks: 80}
