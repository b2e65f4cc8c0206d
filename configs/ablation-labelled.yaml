# Ablation: the share of labelled nodes that is trained on.
extends: default
datasets: [facebook, yeast]
split:
  kind: random
  train: [0.05, 0.1, 0.2, 0.4, 0.6]
  val: 0.15
  test: 0.25
