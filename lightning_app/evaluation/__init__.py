"""Classification, open-set and alarm metrics."""
