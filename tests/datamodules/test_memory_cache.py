from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from faultshift.datamodules.memory_cache import (
    enable_memory_cache,
    iterate_cached_chunks,
    load_cached_domain,
)
from faultshift.datamodules.process import ProcessData


@pytest.mark.parametrize(("context", "call_count"), [(enable_memory_cache, 2), (nullcontext, 3)])
def test_domain_is_reused_only_while_the_cache_is_enabled(context, call_count):
    load_domain = Mock(side_effect=lambda name: [name])
    with context():
        assert [load_cached_domain(load_domain, name) for name in "aba"] == [["a"], ["b"], ["a"]]
    assert load_domain.call_count == call_count


def test_features_are_reused_only_for_the_same_samples_and_windows():
    domain = ProcessData(dataset="simulated", source="oct", target="nov").domains["source"]
    (recording,), starts = domain.recordings, np.array([0, 35])
    shifted = replace(recording, signal=recording.signal + 1)
    with enable_memory_cache():
        first, repeated, *others = (
            next(iterate_cached_chunks(domain.pipeline, *arguments))
            for arguments in [
                *((recording, starts), (recording, starts)),
                *((shifted, starts), (recording, starts + 1)),
            ]
        )
    assert repeated is first
    np.testing.assert_array_equal(first, domain.pipeline.transform(recording, starts))
    assert not any(np.array_equal(first, other) for other in others)
