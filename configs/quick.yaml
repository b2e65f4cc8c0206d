# A first look: single-label, multi-label and generated data, three seeds.
extends: default
datasets: [citeseer, blogcatalog, synthetic]
seeds: 3
