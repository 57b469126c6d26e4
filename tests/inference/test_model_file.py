import subprocess
import sys
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import torch
from lightning_utilities import apply_to_collection

import faultshift
from faultshift.cli import main
from faultshift.features.defect_evidence import DefectPrior
from faultshift.inference.checkpoint_reader import read_checkpoint
from faultshift.inference.model_file import read_metadata, write_metadata

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"


class CodeRunner:
    def __reduce__(self):
        return Path.touch, (Path("executed"),)


def read_migrated_checkpoint(name):
    checkpoint = torch.load(FORMAT_1 / f"{name}.ckpt")
    write_metadata(checkpoint, read_metadata(checkpoint))
    return checkpoint


def test_model_loads_without_importing_lightning_or_sympy(bearing_model, plant_model):
    code = "import sys, faultshift; [*map(faultshift.load, sys.argv[1:])]"
    code += "; print({'lightning', 'sympy'} & set(sys.modules))"
    paths = [bearing_model, plant_model, FORMAT_1 / "mmec.ckpt"]
    assert subprocess.check_output([sys.executable, "-c", code, *paths]) == b"set()\n"


@pytest.mark.parametrize(
    "path", sorted(FORMAT_1.parent.rglob("*.ckpt")), ids=lambda path: "/".join(path.parts[-2:])
)
def test_checkpoint_reader_equals_torch_on_stored_models(path):
    expected = apply_to_collection(torch.load(path), torch.Tensor, torch.Tensor.numpy)
    with ZipFile(path) as archive:
        np.testing.assert_equal(read_checkpoint(archive), expected)


def test_checkpoint_reader_follows_strides_and_skips_what_numpy_lacks():
    values = torch.arange(24.0).view(4, 6)
    tensors = [values.T, values[1:, ::2], values[2, 3], values[:0], values > 5, values.long()]
    skipped = [values.bfloat16(), torch.nn.Parameter(values), torch.float16, Counter("ab"), {1}]
    torch.save({"tensors": tensors, "skipped": skipped}, "m.ckpt")
    with ZipFile("m.ckpt") as archive:
        arrays = read_checkpoint(archive)["tensors"]
    for actual, expected in zip(arrays, tensors, strict=True):
        np.testing.assert_array_equal(actual, expected.numpy(), strict=True)


def test_healthy_only_model_diagnoses_without_importing_torch(plant_table):
    plant_table([0] * 1500).to_csv("t.csv")
    assert main(["fit", "--config=conf/process_anomaly.yaml", "--data.healthy=t.csv"]) == 0
    code = "import sys; from faultshift.cli import main"
    code += "; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    for command in ("diagnose", "monitor"):
        arguments = [command, "t.csv", "--model=runs/process_anomaly-0"]
        subprocess.run([sys.executable, "-c", code, *arguments], check=True)


@pytest.mark.parametrize(
    "tamper",
    [
        lambda checkpoint: checkpoint["faultshift"]["network"].update(name="payload.Net"),
        lambda checkpoint: checkpoint["faultshift"]["network"].update(
            backbone={"name": "payload.Net", "arguments": {}}
        ),
        lambda checkpoint: checkpoint["faultshift"]["network"]["settings"].update(width=10**12),
        lambda checkpoint: checkpoint["faultshift"].update(method="payload.Net"),
        lambda checkpoint: checkpoint["faultshift"].update(features={"name": "payload:Net"}),
        lambda checkpoint: checkpoint["faultshift"].update(features={"class_path": "payload.Net"}),
        lambda checkpoint: checkpoint["faultshift"].update(feature_version=99),
        lambda checkpoint: checkpoint["hyper_parameters"].update(_class_path="payload.Net"),
        lambda checkpoint: checkpoint.update(extra=CodeRunner()),
    ],
)
def test_tampered_model_file_is_rejected_and_runs_no_code(
    plant_table, assert_cli_error, monkeypatch, tamper
):
    Path("payload.py").write_text("open('executed', 'w')")
    monkeypatch.syspath_prepend(".")
    plant_table([0] * 99, 40).to_csv("t.csv")
    checkpoint = read_migrated_checkpoint("mmec")
    tamper(checkpoint)
    torch.save(checkpoint, "m.ckpt")
    assert "m.ckpt" in assert_cli_error(main(["diagnose", "t.csv", "--model=m.ckpt"]))
    assert not Path("executed").exists()


def test_flipped_bit_in_the_weights_is_detected():
    path = FORMAT_1 / "process.ckpt"
    weights = torch.load(path)["state_dict"]["net.first.weight"].numpy().tobytes()
    content = bytearray(path.read_bytes())
    content[content.index(weights) + 99] ^= 1
    Path("m.ckpt").write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        faultshift.load("m.ckpt")


def test_retrained_prior_changes_no_stored_model(simulated, monkeypatch):
    torch.save(read_migrated_checkpoint("bearing"), "m.ckpt")
    paths, signal = ["m.ckpt", FORMAT_1 / "bearing.ckpt"], simulated("healthy", 1)
    expected = faultshift.load("m.ckpt").features(signal, rate=12_000, rpm=1800)
    weights = {name: np.zeros_like(array) for name, array in DefectPrior.load().weights.items()}
    np.savez("weights.npz", **weights)
    monkeypatch.setattr(DefectPrior.load.__func__, "__defaults__", (Path("weights.npz"),))
    assert not DefectPrior.load().weights["first"].any()
    for path in paths:
        actual = faultshift.load(path).features(signal, rate=12_000, rpm=1800)
        np.testing.assert_array_equal(actual, expected)


def test_model_file_holds_no_local_path(fit_windows):
    assert (
        fit_windows(
            "--trainer.callbacks+=ModelCheckpoint", f"--trainer.default_root_dir={Path.cwd()}"
        )
        == 0
    )
    assert str(Path.cwd()).encode() not in Path("r-0/model.ckpt").read_bytes()
