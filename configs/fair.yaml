# The leaderboard: every model gets the same search on every graph. MultiFix, which is made for
# multi-label data, is added on those graphs with --models multifix.
extends: protocol
datasets: [cora, citeseer, pubmed, chameleon, squirrel, actor, minesweeper, tolokers,
           facebook, yeast, movie, humloc, eukloc, pcg, blogcatalog]
models: [mlp, label-propagation, trees, gcn, partly-ml-gcn, ml-gcn, sage, gpr-gnn, fusion]
seeds: 5
search:
  trials: 16
  per_dataset:
    cora, citeseer, facebook: {seeds: 10}  # the cheapest
