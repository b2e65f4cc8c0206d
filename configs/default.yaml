# The papers' recipes; where no paper has one, settings chosen on validation nodes.
datasets: all
models: [gcn, partly-ml-gcn, ml-gcn]
seeds: 10

# Any graph without a section of its own, yours included.
train: {weight_decay: 0, select: micro_f1}
decision: {rule: tuned}

per_dataset:
  # Kipf and Welling, 2017.
  cora, citeseer, pubmed, cora-linqs:
    data: {features: row}
    train: {weight_decay: 5e-4, decay_on: first_layer}
    per_model:
      gcn, partly-ml-gcn, ml-gcn:
        model: {hidden: 16, input_dropout: 0.5}

  # Gao, Zhang and Zhou, 2019.
  facebook, yeast, movie:
    train: {weight_decay: 5e-4, select: last}
    decision: {rule: 0.5}
    per_model:
      gcn, partly-ml-gcn, ml-gcn:
        model: {hidden: 256}
