"""LightningDataModules, with their batches, splits, loaders and feature cache."""
