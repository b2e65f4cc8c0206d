# The graphs outside `all`, none of which played a part in fusion's design, at the default recipes.
extends: default
datasets: [ppi-node2vec, wikipedia, com-dblp, heterophilous]
models: [prior, gcn, ml-gcn, fusion]
data: {features: raw}
