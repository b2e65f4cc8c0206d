# The strongest published methods on Planetoid's split, and fusion with its consistency loss.
extends: default
datasets: [cora, citeseer, pubmed]
models: [planetoid, grand, gcnii, correct-and-smooth+mlp, fusion]

per_model:
  fusion:  # chosen on validation nodes; see docs/reference/models.md
    model: {consistency: 1}
    train: {epochs: 150, weight_decay: 0.01}
per_dataset:
  pubmed:
    per_model:
      fusion:
        model: {dimensions: 16}
