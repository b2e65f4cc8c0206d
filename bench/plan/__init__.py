"""From a config to experiments and packs."""
