# Ablation: one to six layers.
extends: default
datasets: [facebook, yeast]
model:
  layers: [1, 2, 3, 4, 6]
