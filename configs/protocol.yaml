# One protocol for every model, from which the search behind `fair` starts.
extends: default
datasets: [facebook, yeast, movie, humloc, eukloc, pcg, blogcatalog]
models: [mlp, label-propagation, gcn, partly-ml-gcn, ml-gcn, sage, multifix, fusion]

train: {epochs: 200, select: micro_f1, validate_every: 5, patience: null}
decision: {rule: tuned}

per_model:
  label-propagation:  # fitted in one step
    train: {epochs: 1}
