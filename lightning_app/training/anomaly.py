"""``fit`` for a healthy-only model."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from lightning import Callback, Trainer

from faultshift.core.atomic import write_text
from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash
from faultshift.core.json_file import write_json
from faultshift.detectors.residual import ResidualDetector
from faultshift.detectors.spectral import SpectralDetector
from faultshift.io.names import format_names
from faultshift.training.config import RunConfig
from faultshift.training.run_directory import lock_run_directory
from faultshift.training.trainer import AtomicCheckpointIO, translate_interrupts

# The fit is one step of NumPy, which no other device or process can share.
_TRAINER_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False),
    **dict.fromkeys(("devices", "num_nodes", "max_epochs"), 1),
    "accelerator": "cpu",
    "strategy": "auto",
    "precision": None,
}


def fit_anomaly_model(run: RunConfig, callbacks: Sequence[Callback] = ()) -> Path:
    """Fit ``run``'s model, with the further ``callbacks``, and return the run's directory."""
    model = run.create_anomaly_model()
    if run.config.ckpt_path or run.config.init_from:
        raise FaultshiftError(
            "A healthy-only model is fitted afresh. Leave out --ckpt_path and --init_from."
        )
    settings = run.create_trainer_settings() | _TRAINER_SETTINGS
    settings["callbacks"] = [*settings["callbacks"], *callbacks]
    settings["plugins"] = AtomicCheckpointIO()
    trainer = Trainer(**settings)
    with translate_interrupts():
        trainer.fit(model, datamodule=run.datamodule)
    assert model.fitted_model
    detector = model.fitted_model.detector
    with lock_run_directory(
        run.root_directory, run.config.name, compute_hash(run.yaml_text)
    ) as directory:
        write_text(directory / "config.yaml", run.yaml_text)
        trainer.save_checkpoint(directory / "model.ckpt", weights_only=True)
        limit = asdict(detector.limit) | {"required_count": detector.limit.required_count}
        write_json(directory / "metrics.json", {"limit": limit, "summary": _describe_fit(detector)})
    return directory


def _describe_fit(detector: ResidualDetector | SpectralDetector) -> list[str]:
    if isinstance(detector, SpectralDetector):
        return [
            f"Fitted on {detector.limit.sample_count:,} snapshots of "
            f"{detector.snapshot_samples / detector.rate_hz:.3g} s. Channels: "
            f"{format_names(detector.channels)}.",
            detector.limit.describe_false_alarm_rate("snapshots"),
        ]
    names, mode_count = np.array(detector.variables), len(detector.dynamics)
    is_drifting = np.any([model.is_drifting for model in detector.dynamics], axis=0)
    lines = [
        f"Fitted on {detector.limit.sample_count:,} rows. Variables: "
        f"{detector.is_monitored.sum()}. Operating modes: {mode_count}."
    ]
    if len(constant := names[~detector.is_monitored]):
        lines.append(f"Constant in the history, so not monitored: {format_names(constant)}.")
    if len(drifting := names[detector.is_monitored][is_drifting]):
        lines.append(f"Slow drift is allowed in: {format_names(drifting)}.")
    return [*lines, detector.limit.describe_false_alarm_rate("rows")]
