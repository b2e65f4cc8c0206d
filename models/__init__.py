"""LightningModules, layers and losses."""
