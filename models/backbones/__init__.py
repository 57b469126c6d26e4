"""Backbones: modules from ``(n, *shape)`` features to an embedding."""
