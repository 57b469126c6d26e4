"""Plain networks, which a model file can rebuild without Lightning."""
