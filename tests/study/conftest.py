from pathlib import Path

import pytest
import yaml

from faultshift.cli import main

LINEAR_METHOD = {
    "config": "conf/cwru_transfer.yaml",
    "set": {"data.features": {"name": "spectrum", "band": 8}},
    "estimator": "logistic",
    "baseline": True,
}
STUDY = {
    "name": "tiny",
    "data": "simulated bearings",
    "figures": [],
    "set": {
        "data.dataset": "simulated",
        "data.windows_per_recording": 20,
        "data.features": {"name": "bispectrum", "nfft": 32, "region": "quadrant"},
        "trainer.max_epochs": 1,
    },
    "protocols": {"blocked": {}},
    "transfers": [{"source": "small", "target": "large"}],
    "methods": {"linear": LINEAR_METHOD},
}


@pytest.fixture
def linear_method():
    return LINEAR_METHOD


@pytest.fixture
def write_study():
    """Write ``study.yaml``: a small study with some top-level keys replaced."""

    def write_file(**changes):
        text = yaml.safe_dump(STUDY | changes, sort_keys=False, allow_unicode=True)
        Path("study.yaml").write_text(text, "utf-8")
        return "study.yaml"

    return write_file


@pytest.fixture
def run_study(write_study):
    """Run that study into ``out``, and return the exit status."""

    def run_command(*options, **changes):
        return main(["study", write_study(**changes), "--out=out", "--jobs=1", *options])

    return run_command
