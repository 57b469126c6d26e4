"""Feature extractors, their layouts, scaling, and the pipeline that applies them."""
