# What `tune` searches. Each built-in model adds its own settings: its `space` in models/catalog.py.
trials: 16

data:
  features: [scaled, scaled, raw, row]
train:
  lr: {low: 2e-3, high: 5e-2, log: true}
  weight_decay: {low: 1e-7, high: 1e-3, log: true}
model:  # for every model that has ML-GCN's losses
  lambda_node: {low: 0.01, high: 1.0, log: true}
  lambda_label: {low: 0.01, high: 1.0, log: true}

# Settled on validation nodes and on what Luo, Shi and Wu found, and kept narrow where wide layers
# are slow. A value that stands twice in a list of two leaves the first candidate as it is.
per_dataset:
  facebook, yeast, humloc, eukloc, pcg:
    data: {features: [raw, row, standard]}
  citation, movie, actor, chameleon, squirrel:  # bags of words
    data: {features: [raw, row]}
  citation, actor, squirrel:  # few training nodes, or noisy labels
    train:
      weight_decay: {low: 1e-5, high: 1e-2, log: true}
  citation:
    per_model:
      gcn, partly-ml-gcn, ml-gcn, sage, gat:
        model:
          layers: [2, 2, 3]
          dropout: {low: 0.3, high: 0.8, step: 0.1}
          input_dropout: [0.0, 0.5, 0.5, 0.75]
          norm_layer: keep
          learned_residual: keep
  squirrel:
    per_model:
      gcn, partly-ml-gcn, ml-gcn, sage, gat:
        model:
          hidden: [32, 64, 128]
          layers: [2, 3, 4]
          dropout: {low: 0.3, high: 0.8, step: 0.1}
          norm_layer: [batch, batch, layer, layer, none]
          learned_residual: [true, true]
  actor, movie, blogcatalog, eukloc:
    per_model:
      gcn, partly-ml-gcn, ml-gcn, sage, gat:
        model: {layers: [1, 2, 2, 3]}
  actor:  # a node's own words say more than its neighbours'
    per_model:
      gcn, partly-ml-gcn, ml-gcn, gat:
        model: {learned_residual: [true, true]}
  pubmed, actor, movie, blogcatalog:
    per_model:
      gcn, partly-ml-gcn, ml-gcn, sage, gat, gpr-gnn:
        model: {hidden: [32, 64, 128]}
  minesweeper, tolokers:  # a few features, each of which counts
    data: {features: keep}
    per_model:
      gcn, partly-ml-gcn, ml-gcn, sage, gat, gpr-gnn:
        model:
          hidden: [32, 64]
          dropout: {low: 0.0, high: 0.3, step: 0.1}
          input_dropout: [0.0, 0.0]
      gcn, partly-ml-gcn, ml-gcn, sage, gat:
        model:
          layers: [2, 3, 4]
          norm_layer: [batch, batch, layer]
          learned_residual: [true, true]
          linear_head: [true, true]
  minesweeper:  # a cell follows from those several steps away
    per_model:
      gcn, partly-ml-gcn, ml-gcn, sage, gat:
        model: {layers: [4, 5, 6, 8], norm_layer: [batch, batch]}
  featureless:  # a vector for each node needs large steps
    train:
      lr: {low: 5e-3, high: 0.2, log: true}
      weight_decay: {low: 1e-9, high: 1e-4, log: true}
