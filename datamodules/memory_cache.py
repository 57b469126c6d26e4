"""In-memory caches of loaded data sets and of each recording's features, for a study's trials."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

import numpy as np

from faultshift.core.directories import get_data_directory
from faultshift.core.recording import Recording
from faultshift.features.pipeline import FeaturePipeline

MAX_CACHED_DOMAINS = 4
MAX_CACHED_FEATURE_BYTES = 2**27

_is_enabled = ContextVar("is_memory_cache_enabled", default=False)
_feature_chunks: dict[str, list[np.ndarray]] = {}  # the least recently used entry is first


@contextmanager
def enable_memory_cache() -> Iterator[None]:
    """Enable the caches within the block. They do not notice a data set's files changing."""
    token = _is_enabled.set(True)
    try:
        yield
    finally:
        _is_enabled.reset(token)


def load_cached_domain(load_domain: Callable[[str], list[Recording]], name: str) -> list[Recording]:
    """Return ``load_domain(name)``, from memory if the cache is enabled and holds it."""
    if not _is_enabled.get():
        return load_domain(name)
    return list(_load_domain(load_domain, name, get_data_directory()))


def iterate_cached_chunks(
    pipeline: FeaturePipeline, recording: Recording, starts: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield ``pipeline.iterate_chunks(recording, starts)``, from memory where possible.

    The cache on disk holds whole domains, so it misses when a composition drops one recording.
    """
    estimated_bytes = 4 * len(starts) * math.prod(pipeline.layout.shape)
    if not _is_enabled.get() or estimated_bytes > MAX_CACHED_FEATURE_BYTES / 8:
        yield from pipeline.iterate_chunks(recording, starts)
        return
    key = pipeline.compute_cache_key(recording, starts)
    chunks = _feature_chunks.pop(key, None) or list(pipeline.iterate_chunks(recording, starts))
    _feature_chunks[key] = chunks
    total_bytes = sum(chunk.nbytes for entry in _feature_chunks.values() for chunk in entry)
    while total_bytes > MAX_CACHED_FEATURE_BYTES:
        total_bytes -= sum(
            chunk.nbytes for chunk in _feature_chunks.pop(next(iter(_feature_chunks)))
        )
    yield from chunks


@lru_cache(MAX_CACHED_DOMAINS)
def _load_domain(
    load_domain: Callable[[str], list[Recording]], name: str, data_directory: Path
) -> list[Recording]:
    """``data_directory`` is only part of the cache key."""
    return load_domain(name)
