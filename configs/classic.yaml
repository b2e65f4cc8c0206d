# GCN, GraphSAGE and GAT as Luo, Shi and Wu tuned them, 2024.
datasets: [chameleon, squirrel, minesweeper, cora, citeseer, pubmed]
models: [gcn, sage, gat]
seeds: 10

data: {features: raw}
model: {linear_head: true, heads: 1}
train: {epochs: 500, weight_decay: 5e-4, select: micro_f1}
decision: {rule: tuned}

per_dataset:
  minesweeper:
    model: {layers: 15, dropout: 0.2, learned_residual: true, norm_layer: batch}
    train: {epochs: 2000, weight_decay: 0, select: roc_auc}
    per_model:
      gcn, partly-ml-gcn, ml-gcn:
        model: {layers: 12}
  chameleon:
    train: {epochs: 200, weight_decay: 1e-3}
    per_model:
      gcn, partly-ml-gcn, ml-gcn:
        model: {layers: 5, hidden: 512, dropout: 0.2}
        train: {lr: 0.005}
      sage, gat:
        model: {hidden: 256, dropout: 0.7, learned_residual: true, norm_layer: batch}
      sage:
        model: {layers: 4}
  squirrel:
    model: {layers: 4, hidden: 256, dropout: 0.7, learned_residual: true, norm_layer: batch}
    per_model:
      sage:
        model: {layers: 3}
      gat:
        model: {layers: 7, hidden: 512, dropout: 0.5}
        train: {lr: 0.005}

  # The paper draws one random split of these three. Here they keep Planetoid's.
  cora:
    model: {layers: 3, hidden: 512, dropout: 0.7}
    train: {lr: 0.001}
    per_model:
      sage:
        model: {hidden: 256}
      gat:
        model: {dropout: 0.2, learned_residual: true}
  citeseer:
    model: {hidden: 512}
    train: {lr: 0.001, weight_decay: 0.01}
    per_model:
      sage:
        model: {layers: 3, dropout: 0.2}
      gat:
        model: {layers: 3, hidden: 256, learned_residual: true}
  pubmed:
    model: {hidden: 256, dropout: 0.7}
    train: {lr: 0.005}
    per_model:
      sage:
        model: {layers: 4, hidden: 512}
      gat:
        model: {hidden: 512, dropout: 0.5}
        train: {lr: 0.01}
