"""Window-level prediction: a classifier, its calibration, and anomaly detectors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from faultshift.core.labels import LabelSet
from faultshift.core.recording import Recording
from faultshift.detectors.state import DetectorState
from faultshift.features.pipeline import DEFECTS_BLOCK, FeaturePipeline
from faultshift.inference.acceptance import AcceptanceResult
from faultshift.inference.calibration import Calibrator
from faultshift.inference.metadata import MachineProfile, PostprocessorState

type Classifier = Callable[[np.ndarray], np.ndarray]
"""From the target's ``(n, *shape)`` features to ``(n, classes)`` logits of health."""

UNKNOWN_INDEX = -1
"""The state of a window that a detector flags."""

_RULE_CONFIDENCE = 0.9


class WindowScores(NamedTuple):
    """The predictor's output for ``n`` windows.

    Attributes:
        probabilities: Calibrated, shape ``(n, classes)``.
        fault_probability: Of any class but the healthy one, before any confidence cap.
        detector_scores: Shape ``(n, detectors)``, in the order of the predictor's detectors. A
            last column has the odds of any class ``unknown`` against the most probable other one.
        descriptors: What the detectors scored, shape ``(n, width)``.
    """

    probabilities: np.ndarray
    fault_probability: np.ndarray
    detector_scores: np.ndarray
    descriptors: np.ndarray

    @property
    def anomaly_score(self) -> np.ndarray:
        """Each window's highest detector score. A score over 1 is anomalous."""
        return self.detector_scores.max(axis=1, initial=0)

    @property
    def states(self) -> np.ndarray:
        """Each window's most probable class, or ``UNKNOWN_INDEX`` if it is anomalous."""
        return np.where(self.anomaly_score > 1, UNKNOWN_INDEX, self.probabilities.argmax(axis=1))

    def select_windows(self, selection: np.ndarray | slice) -> Self:
        """Return the scores of the windows in ``selection``: a slice, a mask or indices."""
        return type(self)(*(values[selection] for values in self))


@dataclass(frozen=True, kw_only=True)
class WindowPredictor:
    """Scores each window of a recording independently of all others.

    Attributes:
        pipeline: Computes the classifier's input.
        labels: The health classes.
        classifier: Computes their logits.
        calibrator: Turns logits into probabilities.
        detector_state: Flags the windows that resemble no training example.
        profile: Describes the machine that it was fitted to.
        acceptance: Its scores on held-out data, if they were measured.
    """

    pipeline: FeaturePipeline
    labels: LabelSet
    classifier: Classifier
    calibrator: Calibrator
    detector_state: DetectorState
    profile: MachineProfile
    acceptance: AcceptanceResult | None = None

    @classmethod
    def from_state(
        cls, pipeline: FeaturePipeline, classifier: Classifier, state: PostprocessorState
    ) -> Self:
        """Combine ``pipeline`` and ``classifier`` with the ``state`` that was fitted to them."""
        assert state.detectors
        assert state.profile
        return cls(
            pipeline=pipeline,
            labels=state.labels,
            classifier=classifier,
            calibrator=state.calibrator,
            detector_state=DetectorState.from_dict(state.detectors, pipeline),
            profile=state.profile,
            acceptance=state.acceptance,
        )

    def predict_windows(self, recording: Recording, starts: np.ndarray) -> WindowScores:
        """Score the windows at ``starts`` of ``recording``, which has the pipeline's rate."""
        descriptor_pipeline = self.detector_state.descriptor_pipeline.pipeline
        is_shared = descriptor_pipeline == self.pipeline
        descriptor_chunks = descriptor_pipeline.iterate_chunks(recording, starts)
        chunks = [
            self._score_features(features, features if is_shared else next(descriptor_chunks))
            for features in self.pipeline.iterate_chunks(recording, starts)
        ]
        return WindowScores(*map(np.concatenate, zip(*chunks, strict=True)))

    def _score_features(
        self, features: np.ndarray, descriptor_features: np.ndarray
    ) -> WindowScores:
        import torch  # not before the input is parsed, which lowers the peak memory

        descriptors = self.detector_state.descriptor_pipeline.select_descriptors(
            descriptor_features
        )
        logits = torch.from_numpy(self.classifier(features)).double().nan_to_num()
        probabilities = self.calibrator.compute_probabilities(logits).numpy()
        predicted = probabilities.argmax(axis=1)
        detector_scores = [
            detector.score_samples(descriptors, predicted)
            for detector in self.detector_state.detectors
        ]
        if self.calibrator.has_unknown_class:
            open_set = self.calibrator.compute_open_set_probabilities(logits).numpy()
            detector_scores.append(open_set[:, -1] / open_set[:, :-1].max(axis=1).clip(min=1e-9))
        scores = WindowScores(
            probabilities,
            self.calibrator.compute_fault_probability(logits, self.labels.healthy_index).numpy(),
            np.nan_to_num(np.column_stack(detector_scores), nan=np.inf),
            descriptors.astype(np.float32),
        )
        if self.detector_state.defect_signatures is not None:
            self._confirm_by_rule(scores, features)
        return scores

    def _confirm_by_rule(self, scores: WindowScores, features: np.ndarray) -> None:
        """Give an anomalous window the class that has exactly the defects detected in it.

        An uncertain window that is in-distribution is confirmed only in its predicted class.
        """
        detected = (self.pipeline.layout.select_blocks(features, DEFECTS_BLOCK) == 1)[:, None]
        matches = (detected == self.detector_state.defect_signatures).all(axis=2) & detected.any(
            axis=2
        )
        is_uncertain = scores.probabilities.max(axis=1) < self.calibrator.min_confidence
        is_consistent = matches[np.arange(len(matches)), scores.probabilities.argmax(axis=1)]
        is_anomalous = scores.anomaly_score > 1
        is_confirmed = (matches.any(axis=1) & is_anomalous) | (is_consistent & is_uncertain)
        odds = (scores.probabilities + 1e-6)[is_confirmed] * matches[is_confirmed]
        floor = (1 - _RULE_CONFIDENCE) / odds.shape[1]
        scores.probabilities[is_confirmed] = _RULE_CONFIDENCE * odds / odds.sum(1)[:, None] + floor
        scores.detector_scores[is_confirmed] = 1
