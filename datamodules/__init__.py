"""Datasets, splits and LightningDataModules."""
