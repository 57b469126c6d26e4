import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import faultshift
from faultshift.cli import main

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"


def export_and_run(checkpoint, inputs):
    assert main(["export", str(checkpoint), "--out=m.onnx"]) == 0
    assert b"site-packages" not in Path("m.onnx").read_bytes()
    session = onnxruntime.InferenceSession("m.onnx")
    (probabilities,) = session.run(["health"], {session.get_inputs()[0].name: inputs})
    metadata = {
        key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()
    }
    assert {"classes", "channels", "scaling", "window", "rate_hz", "features"} <= metadata.keys()
    return probabilities, metadata["classes"]["health"]


@pytest.mark.parametrize("modality", ["process", "vibration"])
def test_export_gives_the_runs_last_prediction(modality, plant_model, bearing_model):
    checkpoint = plant_model if modality == "process" else bearing_model
    expected = (
        pd.read_csv(checkpoint.with_name("predictions.csv")).query("task == 'health'").iloc[-1]
    )
    path, model = checkpoint.parents[1] / expected["path"], faultshift.load(checkpoint)
    signal = pd.read_csv(path, index_col=0).to_numpy() if modality == "process" else np.load(path)
    rate_hz = model.pipeline.rate_hz
    inputs = model.features(signal[round(expected["start"] * rate_hz) :], rate=rate_hz)[[0, 0, 0]]
    probabilities, classes = export_and_run(checkpoint, inputs)
    assert classes[probabilities[2].argmax()] == expected["predicted"].lstrip("'")
    assert probabilities[2].max() == pytest.approx(expected["confidence"], abs=1e-3)


def test_export_gives_the_golden_probabilities_and_overwrites_nothing(assert_cli_error):
    checkpoint, golden = FORMAT_1 / "bispectrum.ckpt", np.load(FORMAT_1 / "golden.npz")
    inputs = faultshift.load(checkpoint).features(golden["vibration"].astype(float), rate=12_000)
    probabilities, _ = export_and_run(checkpoint, inputs)
    np.testing.assert_allclose(probabilities, golden["bispectrum/probabilities"][::2], atol=1e-3)
    assert "exists" in assert_cli_error(main(["export", str(checkpoint), "--out=m.onnx"]))
