"""Fitting the calibrator and the detectors to a trained classifier. No hidden label is read."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from faultshift.core.intervals import subsample_evenly
from faultshift.core.labels import UNLABELLED
from faultshift.core.recording import Modality
from faultshift.datamodules.loaders import WindowSubset
from faultshift.datamodules.recording_domain import RecordingDomain
from faultshift.datamodules.recordings import RecordingData
from faultshift.datamodules.transfer import TransferData
from faultshift.detectors.descriptors import DescriptorPipeline
from faultshift.detectors.detector import Detector
from faultshift.detectors.knn import MIN_EXAMPLE_COUNT, ClassExamples, KnnNoveltyDetector
from faultshift.detectors.signal_quality import check_signal_quality
from faultshift.detectors.state import DetectorState
from faultshift.detectors.stuck_sensor import StuckSensorDetector
from faultshift.detectors.value_range import RangeDetector
from faultshift.features.layout import FeatureLayout
from faultshift.features.pipeline import DEFECTS_BLOCK
from faultshift.inference.calibration import (
    MIN_VERDICT_CONFIDENCE,
    Calibrator,
    fit_confidence_caps,
    fit_temperature,
)
from faultshift.inference.metadata import MachineProfile, PostprocessorState

type LogitFunction = Callable[[WindowSubset], np.ndarray]
"""Returns the ``(n, classes)`` logits of health for a subset's windows."""

_MAX_EXAMPLES_PER_CLASS = 200  # from each domain
_MAX_TARGET_WINDOW_COUNT = 4000
_MIN_SIGNATURE_FRACTION = 1 / 3
_BASELINE_PROCESS_WINDOWS = 20
_BASELINE_VIBRATION_SAMPLES = 2**14


def fit_postprocessors(
    compute_logits: LogitFunction,
    data: TransferData,
    is_calibrated: bool = False,
) -> PostprocessorState:
    """Fit to the target or, if the model never trained on that, to the source.

    Args:
        compute_logits: The trained classifier.
        data: The data module that it was trained with.
        is_calibrated: Whether its logits are final.
    """
    labels, no_caps = data.label_set, np.ones(len(data.label_set.classes))
    if is_calibrated:
        calibrator = Calibrator(1.0, no_caps, MIN_VERDICT_CONFIDENCE)
    else:
        calibrator = Calibrator(_fit_validation_temperature(compute_logits, data), no_caps)
    if not isinstance(data, RecordingData):
        return PostprocessorState(labels=labels, calibrator=calibrator)
    source, target = data.domains["source"], data.domains[data.training_roles[-1]]
    source_indices, target_indices, is_pseudo_labelled = _select_examples(compute_logits, data)
    descriptors = DescriptorPipeline.from_classifier_pipeline(target.pipeline)
    examples = ClassExamples(
        _compute_descriptors(source, descriptors, source_indices),
        _compute_descriptors(target, descriptors, target_indices),
        is_pseudo_labelled,
    )
    is_vibration, prior = data.modality is Modality.VIBRATION, target.pipeline.prior
    # Class means transfer only for vibration, and say nothing of what physics has labelled.
    if is_vibration and is_pseudo_labelled and not (prior or is_calibrated):
        calibrator = replace(calibrator, confidence_caps=fit_confidence_caps(examples))
    detectors = _DETECTOR_FITTERS[data.modality](examples, descriptors.layout)
    signatures = _find_defect_signatures(source, source_indices) if prior else None
    healthy_domain, healthy_indices = target, target_indices[labels.healthy_index]
    if len(healthy_indices) < MIN_EXAMPLE_COUNT and len(source_indices[labels.healthy_index]):
        healthy_domain, healthy_indices = source, source_indices[labels.healthy_index]
    return PostprocessorState(
        labels=labels,
        calibrator=calibrator,
        detectors=DetectorState(descriptors, detectors, signatures).to_dict(),
        profile=_create_profile(source, target, _select_baseline(healthy_domain, healthy_indices)),
    )


def _fit_vibration_detectors(
    examples: ClassExamples, layout: FeatureLayout
) -> tuple[Detector, ...]:
    return (KnnNoveltyDetector.fit(examples),)


def _fit_process_detectors(examples: ClassExamples, layout: FeatureLayout) -> tuple[Detector, ...]:
    knn = KnnNoveltyDetector.fit(examples, keep_unshifted_source=False)
    stuck_sensor = StuckSensorDetector.fit(np.vstack([*examples.source, *examples.target]), layout)
    return knn, RangeDetector.fit(knn.scaler, knn.exemplars), stuck_sensor


_DETECTOR_FITTERS = {
    Modality.VIBRATION: _fit_vibration_detectors,
    Modality.PROCESS: _fit_process_detectors,
}


def _fit_validation_temperature(compute_logits: LogitFunction, data: TransferData) -> float:
    for role in reversed(data.training_roles):
        subset = data.get_subset(role, "val")
        labels = subset.labels["health"]
        subset = replace(subset, indices=subset.indices[labels[subset.indices] != UNLABELLED])
        if len(subset.indices) >= MIN_EXAMPLE_COUNT:
            return fit_temperature(compute_logits(subset), labels[subset.indices])
    return 1.0


def _select_examples(
    compute_logits: LogitFunction, data: RecordingData
) -> tuple[list[np.ndarray], list[np.ndarray], bool]:
    """Return each class's training windows in both domains, and whether any label is predicted."""
    source = data.get_subset("source", "train")
    target = data.get_subset(data.training_roles[-1], "train").sample_windows(
        _MAX_TARGET_WINDOW_COUNT
    )
    target_labels = target.labels["health"][target.indices]
    if is_pseudo_labelled := bool((target_labels == UNLABELLED).any()):
        predicted = compute_logits(target).argmax(axis=1)
        target_labels = np.where(target_labels == UNLABELLED, predicted, target_labels)

    def group_by_class(indices: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
        classes = (indices[labels == index] for index in range(len(data.label_set.classes)))
        return [subsample_evenly(item, _MAX_EXAMPLES_PER_CLASS) for item in classes]

    source_indices = group_by_class(source.indices, source.labels["health"][source.indices])
    return source_indices, group_by_class(target.indices, target_labels), is_pseudo_labelled


def _compute_descriptors(
    domain: RecordingDomain, descriptors: DescriptorPipeline, class_indices: list[np.ndarray]
) -> list[np.ndarray]:
    features = (domain.compute_features(descriptors.pipeline, item) for item in class_indices)
    return [descriptors.select_descriptors(values).astype(float) for values in features]


def _find_defect_signatures(source: RecordingDomain, class_indices: list[np.ndarray]) -> np.ndarray:
    features = (source.compute_features(source.pipeline, item) for item in class_indices)
    detections = (source.layout.select_blocks(values, DEFECTS_BLOCK) == 1 for values in features)
    return np.array([mask.sum(axis=0) > _MIN_SIGNATURE_FRACTION * len(mask) for mask in detections])


def _select_baseline(domain: RecordingDomain, indices: np.ndarray) -> np.ndarray:
    """Return raw ``(windows, samples, channels)`` that hardly overlap, spread over ``indices``."""
    window, windows = domain.pipeline.window, domain.windows.iloc[indices]
    windows = windows[~windows.assign(start=windows["start"] // window).duplicated()]
    count = {
        Modality.VIBRATION: math.ceil(_BASELINE_VIBRATION_SAMPLES / window),
        Modality.PROCESS: _BASELINE_PROCESS_WINDOWS,
    }[domain.pipeline.modality]
    windows = windows.iloc[:: max(1, len(windows) // count)].head(count)
    positions = zip(windows["recording"], windows["start"], strict=True)
    segments = [
        domain.recordings[index].signal[start : start + window] for index, start in positions
    ]
    return np.array(segments, np.float32)


def _create_profile(
    source: RecordingDomain, target: RecordingDomain, baseline_windows: np.ndarray
) -> MachineProfile:
    bearings = {recording.bearing for recording in target.recordings}
    quality_issues = {
        check_signal_quality(recording.signal[:, 0], recording.rate_hz)
        for recording in source.recordings
        if recording.modality is Modality.VIBRATION
    }
    return MachineProfile(
        baseline_windows=baseline_windows,
        rpms=sorted({float(recording.rpm) for recording in target.recordings if recording.rpm}),
        bearing=str(*bearings) if len(bearings) == 1 and any(bearings) else None,
        disabled_quality_checks=sorted(filter(None, quality_issues)),
    )
