# The papers' recipes; where they have none, settings chosen on validation nodes.
datasets: all
models: [gcn, partly-ml-gcn, ml-gcn]
seeds: 10

# Any graph without a section of its own, yours included.
train: {weight_decay: 0, select: micro_f1}
decision: {rule: tuned}

per_model:
  prior, label-propagation, deepwalk, trees:  # fitted in one step
    train: {epochs: 1}
  fusion:  # chosen on validation nodes, here and below; see docs/reference/models.md
    train: {epochs: 100, lr: 0.005, weight_decay: 3e-4, decay_on: all, select: loss,
            validate_every: 5}
  multifix:  # Zhao and Khosla, 2024, but for the rate; see docs/reference/models.md
    train: {epochs: 1000, lr: 0.01, weight_decay: 5e-4, decay_on: all, select: loss,
            patience: 100}
  corgcn:  # Bei et al., 2025. Their batch of 1,024 nodes holds about 650 training nodes or fewer.
    train: {epochs: 1500, lr: 0.001, weight_decay: 1e-6, decay_on: all, select: micro_auroc,
            patience: 100, batch_size: 650}

per_dataset:
  # Kipf and Welling, 2017.
  cora, citeseer, pubmed, cora-linqs:
    data: {features: row}
    train: {weight_decay: 5e-4}
    per_model:
      gcn, partly-ml-gcn, ml-gcn, mlp, cheb, sage, planetoid, prior, label-propagation, deepwalk:
        train: {decay_on: first_layer}
      gcn, partly-ml-gcn, ml-gcn, mlp, cheb, sage:
        model: {hidden: 16, input_dropout: 0.5}
      fusion:
        model: {input_dropout: 0.8, position_scale: 0.3, label_scale: 0.3, smoothing: 0.8}
        train: {lr: 0.003, select: micro_f1}
      gat:  # Veličković et al., 2018
        model: {dropout: 0.6, input_dropout: 0.6, attention_dropout: 0.6, message_dropout: 0.6}
        train: {lr: 0.005, epochs: 1000, select: loss, patience: 100}
      appnp:  # as DGL's example runs it
        model: {input_dropout: 0.5, edge_dropout: 0.5}
      gcnii:  # Chen et al., 2020
        train: {epochs: 1500, select: loss, patience: 100}
      planetoid:  # Yang et al., 2016, who give no number of epochs
        data: {features: raw}
        train: {optimizer: sgd, lr: 0.1, weight_decay: 0, epochs: 10000, validate_every: 20}
      grand:  # Feng et al., 2020
        train: {epochs: 5000, select: loss, patience: 200}
  cora, cora-linqs:
    per_model:
      planetoid:  # the paper's better variant, here and by default on the other two
        model: {variant: transductive}
      grand:
        model: {steps: 8, samples: 4, input_dropout: 0.5}
      gcnii:
        model: {layers: 64, dropout: 0.6, input_dropout: 0.6, conv_weight_decay: 0.01}
  citeseer:
    per_model:
      grand:
        model: {lambda_consistency: 0.7, temperature: 0.3, dropout: 0.2}
      gcnii:
        model: {layers: 32, hidden: 256, theta: 0.6, dropout: 0.7, input_dropout: 0.7,
                conv_weight_decay: 0.01}
  pubmed:
    per_model:
      grand:
        model: {steps: 5, samples: 4, temperature: 0.2, input_dropout: 0.6, dropout: 0.8,
                batch_norm: true}
        train: {lr: 0.2, patience: 100}
      gat:
        model: {output_heads: 8}
        train: {lr: 0.01, weight_decay: 1e-3}
      gcnii:
        model: {layers: 16, hidden: 256, theta: 0.4, input_dropout: 0.5}

  # Gao, Zhang and Zhou, 2019.
  facebook, yeast, movie:
    data: {features: raw}
    train: {weight_decay: 5e-4, select: last}
    decision: {rule: 0.5}
    per_model:
      gcn, partly-ml-gcn, ml-gcn, mlp, cheb, sage, appnp:
        model: {hidden: 256}
      deepwalk:
        model: {inverse_penalty: 10}
      fusion:
        train: {select: micro_f1}
  facebook:
    per_model:
      fusion:
        model: {penalty: 0.3, label_scale: 0.5}

  # Chosen on validation nodes.
  humloc, eukloc:
    data: {features: standard}
  humloc, eukloc, pcg:
    per_model:
      gcn, partly-ml-gcn, ml-gcn:
        model: {hidden: 128}
        train: {validate_every: 5}
  blogcatalog:
    per_model:
      corgcn:
        model: {candidates: 4096}
        train: {batch_size: 2500}
      fusion:
        model: {penalty: 2}
        train: {weight_decay: 1e-4}
  humloc:
    per_model:
      corgcn:
        model: {neighbours: 7}
  eukloc:
    per_model:
      fusion:
        train: {weight_decay: 1e-4}
  pcg:
    data: {features: raw}
    per_model:
      corgcn:
        model: {neighbours: 19}
      fusion:
        model: {label_scale: 1}
        train: {weight_decay: 1e-3}

  # Accuracy hardly moves from the share of the larger class, so it cannot choose the epoch.
  tolokers, minesweeper:
    train: {select: loss}

  # With an identity matrix for features, the recipe at the top learns too slowly.
  featureless:
    per_model:
      gcn, partly-ml-gcn, ml-gcn:
        model: {normalization: row}
        train: {lr: 0.1, validate_every: 5}

  # Untuned, here and below. GraphSAINT's protocol, and its width and dropout on Yelp.
  inductive:
    decision: {rule: 0.5}
    per_model:
      gcn, partly-ml-gcn, ml-gcn, mlp, sage:
        model: {hidden: 512, dropout: 0.1}
  yelp:
    data: {features: standard}

  # The networks of OGB's examples. They choose the epoch of proteins by ROC AUC.
  ogbn-arxiv:
    per_model:
      gcn, partly-ml-gcn, ml-gcn, sage:
        model: {layers: 3, hidden: 256, dropout: 0.5, norm_layer: batch}
        train: {epochs: 500}
  ogbn-proteins:
    train: {select: macro_auroc}
    per_model:
      gcn, partly-ml-gcn, ml-gcn, sage:
        model: {layers: 3, hidden: 256, dropout: 0}
        train: {epochs: 1000, validate_every: 5}
