# Ablation: the weights of ML-GCN's two losses.
extends: default
datasets: [facebook, yeast]
models: [gcn, ml-gcn]
model:
  lambda_node: [0, 0.05, 0.25, 1]
  lambda_label: [0, 0.25, 1]
