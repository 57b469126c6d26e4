"""Prediction and diagnosis from a model file, without Lightning."""
