"""The models that GCN and ML-GCN are compared with."""
