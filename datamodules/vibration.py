"""The data module for vibration."""

import logging
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from faultshift.core.errors import FaultshiftError
from faultshift.core.intervals import count_samples
from faultshift.core.recording import Modality, Recording
from faultshift.core.validation import check_positive, check_range
from faultshift.datamodules.domain import DomainRole
from faultshift.datamodules.recording_domain import RecordingDomain
from faultshift.datamodules.recordings import RecordingData
from faultshift.datamodules.resolution import choose_bispectrum
from faultshift.datamodules.splits import Splitter
from faultshift.datasets.registry import VIBRATION_DATASETS
from faultshift.features.defect_evidence import DefectPrior
from faultshift.features.extended_views import ExtendedViews
from faultshift.features.pipeline import DEFAULT_RPM, FeaturePipeline
from faultshift.features.registry import ExtractorSpec, create_extractor
from faultshift.features.views import SpectralViews

WINDOW_SECONDS = 0.5
PHYSICS_WINDOW_SECONDS = 1.0
LOW_RATE_WINDOW_SAMPLES = 4096  # fewer make the spectra too noisy for a confident distance
MIN_WINDOW_SAMPLES = 64
MIN_PHYSICS_REVOLUTIONS = 4  # a shorter window cannot resolve the fault frequencies

log = logging.getLogger(__name__)


class VibrationData(RecordingData):
    """Windows of one vibration channel.

    Args:
        features: The extractor's ``name`` or ``class_path``, and its options.
        speed_task: Whether to learn the shaft speed too, where the domains allow it. The speed is
            then hidden from the features. By default it is on, except where a manifest gives
            ``rpm`` to features that can use it.
        measure_rpm: Where the features use ``rpm``, treat it as nominal and measure the true speed.
        choose_resolution: Choose a bispectrum's nfft and band from the source's training windows.
        window: Samples in a window. The default is half a second, one second where physics is
            used, and at least 4096 for ``extended_views``; or less for short recordings.
        window_seconds: The window in seconds, for domains of any rate.
        windows_per_recording: Windows to take from each recording. The default is all that fit.
        train_hop: Samples between training windows. The default is an eighth of a window, or a
            quarter where physics, which is slow, is used.
        protocol: ``blocked`` splits in time. ``paper`` splits overlapping windows at random.
        fold: Which consecutive ``target_labelled`` fraction of the target is labelled, from 0.
        unseen_assets: Exclude the source's recordings of any ``asset`` that the target has.
        snr_db: Add white noise to the target, this far below each recording's own power.
        unit_power: Scale every window to unit power, so that the level carries no information.
    """

    modality = Modality.VIBRATION
    datasets = VIBRATION_DATASETS

    def __init__(
        self,
        features: ExtractorSpec,
        speed_task: bool | None = None,
        choose_resolution: bool = False,
        window: int | None = None,
        window_seconds: float | None = None,
        windows_per_recording: int | None = None,
        protocol: Literal["blocked", "paper"] = "blocked",
        fold: int = 0,
        unseen_assets: bool = False,
        snr_db: float | None = None,
        unit_power: bool = False,
        train_hop: int | None = None,
        measure_rpm: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_range(MIN_WINDOW_SAMPLES, window=window)
        check_positive(window_seconds=window_seconds, train_hop=train_hop)
        check_range(-300, 300, snr_db=snr_db)
        self.extractor, self.choose_resolution = create_extractor(features), choose_resolution
        self.window, self.window_seconds, self.train_hop = window, window_seconds, train_hop
        self.windows_per_recording, self.protocol, self.fold = windows_per_recording, protocol, fold
        self.allows_leakage, self.unseen_assets = protocol == "paper", unseen_assets
        self.measure_rpm = measure_rpm
        if speed_task is None:
            speed_task = not (self.manifest and self.extractor.uses_rpm)
        self.speed_task, self.snr_db, self.unit_power = speed_task, snr_db, unit_power

    def load_domains(self) -> dict[DomainRole, RecordingDomain]:
        """Read the recordings, choose the pipeline, and split them into windows."""
        source, target = self.load_recordings()
        if self.unseen_assets:
            target_assets = {recording.asset for recording in target} - {None}
            source = [recording for recording in source if recording.asset not in target_assets]
            if not source:
                raise FaultshiftError("unseen_assets excludes every recording of the source.")
        if self.snr_db is not None:
            target = [add_white_noise(recording, self.snr_db, self.seed) for recording in target]
        self._speed_classes = _find_speed_classes(source, target) if self.speed_task else []
        pipeline = self._create_pipeline(source, target)
        splitter = Splitter(
            window=pipeline.window,
            hop=pipeline.window,
            train_hop=self.train_hop or pipeline.window // (4 if pipeline.prior else 8),
            count=self.windows_per_recording,
            target_labelled=self.target_labelled,
            fold=self.fold,
            protocol=self.protocol,
            seed=self.seed,
        )
        domains = self.split_domains(source, target, splitter, pipeline)
        if self.choose_resolution:
            pipeline = replace(pipeline, extractor=choose_bispectrum(domains["source"]))
            # New objects, since choosing may have cached the features of the old pipeline.
            return {role: replace(domain, pipeline=pipeline) for role, domain in domains.items()}
        return domains

    def get_speed_classes(self) -> list[str]:
        """Return the shaft speeds in rpm, ascending, if the speed task runs."""
        return self._speed_classes if self.domains else []

    def _create_pipeline(self, source: list[Recording], target: list[Recording]) -> FeaturePipeline:
        recordings, rate_hz = source + target, source[0].rate_hz
        can_use_physics = isinstance(self.extractor, SpectralViews) and all(
            recording.rpm and recording.bearing for recording in recordings
        )
        if can_use_physics and self._speed_classes:
            can_use_physics = False
            log.warning("Speed is scored, so physics may not use it. See --data.speed_task false.")
        default_seconds = PHYSICS_WINDOW_SECONDS if can_use_physics else WINDOW_SECONDS
        if isinstance(self.extractor, ExtendedViews):
            default_seconds = max(default_seconds, LOW_RATE_WINDOW_SAMPLES / rate_hz)
        window = self._choose_window(source, target, default_seconds)
        revolutions = min(recording.rpm or 0 for recording in recordings) / 60 * window / rate_hz
        uses_physics = can_use_physics and revolutions >= MIN_PHYSICS_REVOLUTIONS
        return FeaturePipeline(
            modality=self.modality,
            window=window,
            rate_hz=rate_hz,
            extractor=self.extractor,
            unit_power=self.unit_power,
            fixed_rpm=self._choose_fixed_rpm(source, target) if self.extractor.uses_rpm else None,
            measures_rpm=self.measure_rpm and self.extractor.uses_rpm,
            prior=DefectPrior.load() if uses_physics else None,
        )

    def _choose_window(
        self, source: list[Recording], target: list[Recording], default_seconds: float
    ) -> int:
        rate_hz = source[0].rate_hz
        if self.window:
            return self.window
        if self.window_seconds:
            check_range(MIN_WINDOW_SAMPLES / rate_hz, window_seconds=self.window_seconds)
            return round(self.window_seconds * rate_hz)
        # The training part of a typical recording must hold two windows.
        training_sample_count = min(
            fraction * np.median([count_samples(item.contiguous_intervals) for item in domain])
            for domain, fraction in ((source, 0.8), (target, self.target_labelled or 0.5))
            if domain
        )
        return round(min(default_seconds * rate_hz, max(training_sample_count / 2, 512)))

    def _choose_fixed_rpm(self, source: list[Recording], target: list[Recording]) -> float | None:
        """Return one speed for all recordings, if their own is a hidden label or is missing."""
        without_rpm = [recording.path for recording in source + target if not recording.rpm]
        if not (self._speed_classes or without_rpm):
            return None
        if not self._speed_classes and len(without_rpm) < len(source) + len(target):
            raise FaultshiftError(
                f"{', '.join(without_rpm)} has no `rpm`, though other rows do. "
                "Give it for every recording, or for none."
            )
        return min((recording.rpm for recording in source if recording.rpm), default=DEFAULT_RPM)


def _find_speed_classes(source: list[Recording], target: list[Recording]) -> list[str]:
    source_speeds, target_speeds = (
        {recording.speed for recording in domain if recording.speed} for domain in (source, target)
    )
    if len(source_speeds) > 1 and target_speeds <= source_speeds and all(r.speed for r in source):
        return sorted(source_speeds, key=float)
    if len(source_speeds) > 1:
        log.warning(
            "The speed task does not run: it needs an rpm for each of the source's recordings, "
            "and all of the target's speeds among them."
        )
    return []


def add_white_noise(recording: Recording, snr_db: float, seed: int) -> Recording:
    """Return ``recording`` with Gaussian noise ``snr_db`` below its power, seeded by ``seed``."""
    rng = np.random.default_rng([seed, int(recording.content_hash, 16)])
    noise_std = recording.signal.std() * 10 ** (-snr_db / 20)
    return replace(recording, signal=rng.normal(recording.signal, noise_std))
