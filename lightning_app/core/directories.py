"""The locations of public data sets and cached features."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_data_directory() -> Path:
    """Return the directory of public data sets. It may be read-only once they are downloaded."""
    return Path(os.environ.get("FAULTSHIFT_DATA") or user_cache_path("faultshift") / "data")


def get_cache_directory() -> Path:
    """Return the directory of the feature cache, all of which can be recomputed."""
    return Path(os.environ.get("FAULTSHIFT_CACHE") or user_cache_path("faultshift") / "store")
