"""Exporting a model as ONNX, for another runtime."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from faultshift.core.atomic import write_atomically
from faultshift.core.errors import FaultshiftError
from faultshift.core.labels import UNKNOWN
from faultshift.core.recording import Modality
from faultshift.features.pipeline import FeaturePipeline
from faultshift.features.precomputed import PrecomputedInput
from faultshift.features.process import CompressedWindow, ProcessExtractor
from faultshift.inference.loading import load
from faultshift.inference.model import Model
from faultshift.inference.model_file import ModelFile
from faultshift.inference.precomputed_model import PrecomputedModel


class OnnxExportModule(nn.Module):
    """Computes each task's probabilities. For a process, it includes the scaling and features.

    Args:
        model: A loaded model.
    """

    def __init__(self, model: Model | PrecomputedModel) -> None:
        super().__init__()
        assert model.network
        self.network, self.calibrator, self.extractor = model.network, model.calibrator, None
        if scaling := model.pipeline.scaling:
            extractor = getattr(model.pipeline, "extractor", CompressedWindow())
            assert isinstance(extractor, ProcessExtractor)  # `load` accepts no external one
            self.extractor = extractor
            self.location, self.scale = torch.tensor(np.array(scaling.get_arrays())).float()

    def forward(self, inputs: Any) -> tuple[Tensor, ...]:
        """Return ``(n, classes)`` probabilities for each task, in the schema's order."""
        if self.extractor:
            inputs = self.extractor.compute_features((inputs - self.location) / self.scale, torch)
        return tuple(self.calibrator.calibrate_output(self.network(inputs)).values())


def export_onnx(checkpoint: Path, output_path: Path) -> str:
    """Write the model ``checkpoint`` to ``output_path``, and return a description of its input."""
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise FaultshiftError("Exporting needs ONNX: install faultshift[export].")
    if output_path.exists():
        raise FileExistsError(f"{output_path} exists. Delete it, or give another --out.")
    ModelFile.from_path(checkpoint)  # which rejects a healthy-only model
    model = load(checkpoint)
    assert isinstance(model, Model | PrecomputedModel)
    assert model.network
    tasks = model.network.settings["schema"]["tasks"]
    if model.calibrator.has_unknown_class:
        tasks = tasks | {"health": [*tasks["health"], UNKNOWN]}
    name, shape, content = _describe_input(model.pipeline)
    description = f"Its input {name!r} is float32 (n, {', '.join(map(str, shape))}): {content}."
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            OnnxExportModule(model).eval(),
            (torch.zeros(2, *shape),),
            input_names=[name],
            output_names=list(tasks),
            dynamic_shapes=({0: "n"},),
            verbose=False,
        )
    assert program
    properties = {"classes": tasks, **model.pipeline.to_dict()}
    properties.pop("prior", None)
    program.model.metadata_props.update(
        {key: json.dumps(value) for key, value in properties.items()}
    )
    program.model.doc_string = description
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which hold local paths
    with write_atomically(output_path) as temporary_path:
        temporary_path.write_bytes(program.model_proto.SerializeToString())
    return description


def _describe_input(
    pipeline: FeaturePipeline | PrecomputedInput,
) -> tuple[str, tuple[int, ...], str]:
    """Return the input's name, its shape for one window, and its content."""
    if isinstance(pipeline, PrecomputedInput):
        return "features", pipeline.shape, "samples as the training files hold them"
    if pipeline.modality is Modality.PROCESS:
        channels = pipeline.channels or []
        content = f"raw values, a row every {1 / pipeline.rate_hz:g} s, of {', '.join(channels)}"
        return "windows", (len(channels), pipeline.window), content
    content = (
        f"the {pipeline.extractor.name!r} features of {pipeline.window} samples at "
        f"{pipeline.rate_hz:g} Hz, as faultshift.load(model).features(signal) computes them"
    )
    return "features", pipeline.layout.shape, content
