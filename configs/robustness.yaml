# Robustness: each kind of noise by itself, from one clean point.
extends: default
datasets: [cora, humloc]
models: [mlp, label-propagation, gcn, ml-gcn]
seeds: 3
grids:
  - noise.wrong_labels: [0, 0.2, 0.4, 0.6]
  - noise.hidden_labels: [0, 0.25, 0.5, 0.75]
  - noise.dropped_edges: [0, 0.25, 0.5, 0.75]
  - noise.added_edges: [0, 0.25, 0.5, 1]
