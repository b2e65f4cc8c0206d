# The search behind configs/fair.yaml, from the config `protocol` and with --prune.
extends: default
trials: 32

train:
  lr: {low: 1e-3, high: 0.1, log: true}

per_model:
  gcn, partly-ml-gcn, ml-gcn, sage:  # the options of Luo, Shi and Wu
    model:
      norm_layer: [none, layer, batch]
      learned_residual: [false, true]
      linear_head: [false, true]
  multifix:  # without masking, as published, it may learn to copy a training node's own labels
    train:
      label_masking: [0.0, 0.5]
  prior, label-propagation, deepwalk:  # fitted in one step
    train: {lr: keep}

per_dataset:
  facebook, yeast, movie:  # hundreds of features, and few training nodes
    per_model:
      mlp, gcn, partly-ml-gcn, ml-gcn, sage, multifix:
        model:
          input_dropout: [0.0, 0.25, 0.5]
      fusion:
        model:
          consistency: [0.0, 1.0, 3.0]
  facebook: {seeds: 10}  # only 100 nodes validate
  eukloc: {seeds: 2}
  movie, blogcatalog:  # two hops reach nearly every node
    seeds: 1
    per_model:
      gcn, partly-ml-gcn, ml-gcn, sage:
        model:
          layers: [1, 2]
  blogcatalog:
    per_model:
      gcn, partly-ml-gcn, ml-gcn, sage, multifix:  # a vector for each node needs large steps
        model: {hidden: [32, 64, 128]}
        train:
          lr: {low: 3e-3, high: 0.2, log: true}
          weight_decay: {low: 1e-9, high: 1e-3, log: true}
