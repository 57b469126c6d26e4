"""Public data sets, simulators and users' manifests, all loaded as recordings."""
