# One protocol for every model, for a search to start from.
extends: default
datasets: [facebook, yeast, movie, humloc, eukloc, pcg, blogcatalog]
models: [mlp, label-propagation, gcn, partly-ml-gcn, ml-gcn, sage, multifix, fusion]

train: {epochs: 200, select: objective, validate_every: 5, patience: null}
decision: {rule: tuned}

per_model:
  label-propagation, trees:  # fitted in one step
    train: {epochs: 1}
