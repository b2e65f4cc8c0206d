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

per_dataset:
  facebook, yeast, movie, humloc, eukloc, pcg:
    data: {features: [raw, row, standard]}
  citation, actor, chameleon, squirrel:  # bags of words
    data: {features: [raw, row]}
  citation:  # few training nodes
    train:
      weight_decay: {low: 1e-5, high: 1e-2, log: true}
  featureless:  # a vector for each node needs large steps
    train:
      lr: {low: 5e-3, high: 0.2, log: true}
      weight_decay: {low: 1e-9, high: 1e-4, log: true}
