# BlogCatalog on the three splits of Zhao et al., where published figures can be compared.
extends: default
datasets: [blogcatalog]
models: [prior, gcn, fusion]
split: {kind: published}
per_model:
  multifix:  # the authors' recipe, since ours is much slower on this graph
    train: {lr: 0.05, label_masking: 0}
