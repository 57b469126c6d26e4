import numpy as np
import pytest
import torch
from lightning import Trainer
from torch import nn
from torch.utils.data import DataLoader

import faultshift
from faultshift.core.errors import FaultshiftError
from faultshift.datamodules.batch import Batch
from faultshift.features.extractor import SignalContext
from faultshift.features.waveform import Waveform
from faultshift.models.backbones.conv import ConvBackbone
from faultshift.models.backbones.output_size import measure_output_size
from faultshift.models.backbones.resnet import ResNet18
from faultshift.models.backbones.tcn import TCN
from faultshift.models.backbones.wdcnn import WDCNN
from faultshift.models.baselines.source_only import SourceOnly


@pytest.mark.parametrize(
    ("shape", "expected"), [([2048], (16, 64)), ([512], (8, 32)), ([35, 35], (1, 4))], ids=str
)
def test_wdcnn_stem_shrinks_for_short_inputs(shape, expected):
    backbone = WDCNN()
    measure_output_size(backbone, shape)
    assert (backbone.stem.stride[1], backbone.stem.kernel_size[1]) == expected


@pytest.mark.parametrize(("shape", "stride"), [([5, 35], 1), ([301], 4)], ids=str)
def test_conv_backbone_equals_one_dimensional_layers_with_its_weights(shape, stride):
    backbone, layers, channel_count = ConvBackbone(shape), [], [1, *shape][-2]
    for width, step in ((channel_count, stride), (32, 1), (32, 1)):
        convolution = nn.Conv1d(width, 32, 2 * step + 1, step, step, bias=False)
        layers += [convolution, nn.MaxPool1d(2, ceil_mode=True), nn.BatchNorm1d(32), nn.ReLU()]
    oracle, features = nn.Sequential(*layers, nn.Flatten()), torch.randn(6, *shape)
    oracle.load_state_dict(backbone.layers.state_dict())
    actual = backbone.double()(features.double())
    expected = oracle.double()(features.double().reshape(6, channel_count, -1))
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        torch.autograd.grad(actual.square().sum(), [*backbone.parameters()]),
        torch.autograd.grad(expected.square().sum(), [*oracle.parameters()]),
    )


def test_resnet_has_the_parameter_count_of_eighteen_layers():
    backbone = ResNet18()
    assert measure_output_size(backbone, [64]) == 512
    # The stem; 3 × 64² × (4 + 14 + 56 + 224) in the blocks; three projections; 20 batch norms.
    expected = 3 * 64 + 3 * 64**2 * 298 + 64**2 * 42 + 2 * 64 * 75
    assert sum(parameter.numel() for parameter in backbone.parameters()) == expected


def test_tcn_blocks_are_causal_with_a_receptive_field_of_61_positions():
    torch.manual_seed(0)
    inputs = torch.rand(1, 32, 1, 100, requires_grad=True)
    TCN().eval().layers[2:-2](inputs)[..., 80].sum().backward()
    assert inputs.grad[0, :, 0].any(dim=0).nonzero().ravel().tolist() == list(range(20, 81))


@pytest.mark.filterwarnings("ignore:You defined a `validation_step`")
@pytest.mark.parametrize("shape", [[1024], [3, 5]], ids=str)
@pytest.mark.parametrize("backbone_class", [WDCNN, ResNet18, TCN])
def test_backbone_reopens_from_a_model_file_without_custom_objects(backbone_class, shape):
    schema, indices = {"shape": shape, "tasks": {"health": ["a", "b"]}}, torch.arange(4)
    model = SourceOnly(schema, backbone=backbone_class(width=2))
    batch = Batch(torch.randn(4, *shape), {"health": indices % 2}, indices < 0, indices)
    options = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = Trainer(accelerator="cpu", max_epochs=1, **options)
    trainer.fit(model, DataLoader([batch], batch_size=None))
    network = faultshift.load(trainer.checkpoint_callback.best_model_path).network
    torch.testing.assert_close(network(batch.features), model.eval()(batch.features))


def test_backbone_rejects_a_width_of_zero():
    with pytest.raises(FaultshiftError, match="width is 0"):
        TCN(width=0)


def test_waveform_has_zero_mean_and_unit_variance():
    features = Waveform().transform(np.array([[[1.0, 7, 1, 7]], [[5, 5, 5, 5]]]), SignalContext(1))
    assert features.tolist() == [[-1, 1, -1, 1], [0, 0, 0, 0]]
