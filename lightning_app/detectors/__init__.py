"""Anomaly detectors, whose scores exceed 1 for anomalous input."""
