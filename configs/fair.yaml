# The leaderboard: every model gets the same search on every graph. MultiFix, which is made for
# multi-label data, is added on those graphs with --models multifix.
extends: protocol
datasets: [cora, citeseer, pubmed, chameleon, squirrel, actor, minesweeper, tolokers,
           facebook, yeast, movie, humloc, eukloc, pcg, blogcatalog]
models: [mlp, label-propagation, trees, gcn, partly-ml-gcn, ml-gcn, sage, gpr-gnn, gcnii, fusion]
seeds: 5
per_model:
  gcnii:  # kept small; its recipes for the citation graphs have 16 to 64 layers
    model: {layers: 8, hidden: 64}
search:
  trials: 16
  per_model:
    gcnii:
      model: {layers: [2, 4, 8], hidden: [32, 64, 128]}
  per_dataset:
    cora, citeseer, facebook: {seeds: 10}  # the cheapest
    # GCNII is narrowed as the shipped space narrows the other networks.
    minesweeper, tolokers:
      per_model:
        gcnii:
          model: {hidden: [32, 64], dropout: {low: 0.0, high: 0.3, step: 0.1}}
    minesweeper:
      per_model:
        gcnii:
          model: {layers: [4, 5, 6, 8]}
    movie, blogcatalog, tolokers:  # so many edges that a few steps reach most nodes
      per_model:
        gcnii:
          model: {layers: [2, 3, 4]}
