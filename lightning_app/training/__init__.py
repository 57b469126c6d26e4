"""One training run: its config, its stages, and the files that it writes."""
