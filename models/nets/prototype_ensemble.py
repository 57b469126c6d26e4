"""The network of the recommended vibration method."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from faultshift.core.labels import UNLABELLED
from faultshift.datamodules.batch import Batch, Schema, concatenate_batches
from faultshift.features.layout import FeatureLayout
from faultshift.features.pipeline import DEFECTS_BLOCK
from faultshift.models.nets.defect_patterns import DefectPatternLikelihood
from faultshift.models.nets.network import Network, Output, TaskOutput
from faultshift.models.nets.prototypes import Match, PrototypeClassifier
from faultshift.models.nets.shrinkage_lda import ShrinkageLda
from faultshift.models.nets.view_metric import View

REQUIRED_BLOCKS = ("shape", "envelope", "lines")
"""The input of the linear discriminants. Views of any other block apply if the features have it."""

type ViewSettings = tuple[str, int, bool, float, float, float]
"""The block, the leading columns to skip, ``View.is_standardized``, ``View.weight``, and the log
temperature's slopes in the view's excess distance over the target's and over the healthy class's.
"""

# Weights and slopes were fitted by log loss on transfers between speeds, loads, defect sizes,
# sensors and machines, and then rounded.
VIEWS: Sequence[ViewSettings] = (
    ("shape", 0, True, 3.0, 0.15, 0.0),
    ("shape", 8, True, 2.0, 0.85, 0.0),  # liftering removes a sensor's smooth frequency response
    ("envelope", 0, True, 2.5, 0.1, 0.0),
    ("envelope", 0, False, 0.5, 0.75, 0.0),  # standardization hides the size of a new fault's peaks
    ("kurtosis", 0, False, 1.0, 0.05, 0.0),
    ("log_bands", 0, True, 1.0, 0.15, 0.0),
    ("mellin", 0, False, 1.5, 0.05, 0.95),
)
COEFFICIENTS: Mapping[str, float] = {
    "physics_weight": 1.5,
    "physics_disagreement_slope": 0.65,
    "detection_surprisal_slope": 1.5,
}

_UNIT_TEMPERATURE_MARGIN = 30.0  # the source's median margin at which the base temperature is 1
_BASE_TEMPERATURE_RANGE = (2 / 3, 4 / 3)
_MAX_LOG_TEMPERATURE = 6.0  # preserves the classes' order in float32 probabilities


class PrototypeEnsemble(Network):
    """Nearest prototypes in several views, with physics and a temperature for each window.

    Linear discriminants predict the speed. If the target has labels for every class, they also
    refine the health prediction, because they find tones in noise that distances do not.

    Args:
        schema: The feature blocks and each task's classes.
        views: The settings of each view.
        coefficients: The other constants. A model file stores both, and so keeps its predictions.

    Attributes:
        patterns: The likelihood of the defect evidence, if the features have any.
        detections: The same for only the certain detections in it.
        healthy_mask: Shape ``(classes,)``: 1 for the healthy class.
        base_temperature: Of a window with no sign of error. It grows with the root of the source's
            margin between classes, since a wide margin there says little about another domain.
        lda_weight: 1 if the discriminants were fitted on the target, and otherwise 0.
    """

    name = "prototype_ensemble"
    is_calibrated = True
    healthy_mask: Tensor
    base_temperature: Tensor
    lda_weight: Tensor
    excess_slopes: Tensor

    def __init__(
        self,
        schema: Schema,
        views: Sequence[ViewSettings] = VIEWS,
        coefficients: Mapping[str, float] = COEFFICIENTS,
    ) -> None:
        super().__init__(schema, views=list(views), coefficients=dict(coefficients))
        layout = FeatureLayout.from_blocks(schema["views"])
        self.columns = {name: layout.get_slice(name) for name in layout.blocks}
        self.coefficients = coefficients
        self.grid = (self.class_counts["health"], self.class_counts.get("speed", 1))
        metric_views, slopes = [], []
        for block, skipped_count, is_standardized, weight, *view_slopes in views:
            if columns := self.columns.get(block):
                columns = slice(columns.start + skipped_count, columns.stop)
                metric_views.append(View(columns, is_standardized, weight))
                slopes.append(view_slopes)
        self.classifier = PrototypeClassifier(metric_views, self.grid[0])
        has_physics = DEFECTS_BLOCK in layout.blocks
        self.patterns = DefectPatternLikelihood(self.grid[0]) if has_physics else None
        self.detections = DefectPatternLikelihood(self.grid[0]) if has_physics else None
        self.discriminants = nn.ModuleDict(
            {name: ShrinkageLda(self.grid, layout.blocks[name]) for name in REQUIRED_BLOCKS}
        )
        self.register_buffer("excess_slopes", torch.tensor(slopes).T.contiguous())
        self.register_buffer("healthy_mask", torch.zeros(self.grid[0]))
        self.register_buffer("base_temperature", torch.ones(()))
        self.register_buffer("lda_weight", torch.zeros(()))

    def forward(self, features: Tensor) -> Output:
        """Return calibrated logits. The embedding is each view's log distance to each class."""
        features = features.to(self.lda_weight.dtype)
        match, physics = self.classifier(features), self._compute_physics(features)
        logits = (physics - match.costs).log_softmax(dim=1)
        logits = logits / self._compute_temperature(features, match, physics)[:, None]
        by_block = [lda(features[:, self.columns[key]]) for key, lda in self.discriminants.items()]
        pair_logits = torch.stack(by_block).sum(dim=0).unflatten(1, self.grid)
        lda_logits = pair_logits.logsumexp(dim=2).log_softmax(dim=1)
        by_task = {
            "health": (logits + self.lda_weight * match.is_labelled * lda_logits).log_softmax(1),
            "speed": pair_logits.logsumexp(dim=1),
        }
        embedding = match.log_distances.flatten(1)
        return {task: TaskOutput(by_task[task], embedding) for task in self.class_counts}

    def forward_batch(self, batch: Batch) -> Output:
        """Return the output for ``batch`` without autocast, since distances need float32."""
        with torch.autocast(batch.features.device.type, enabled=False):
            return self(batch.features)

    @torch.no_grad()
    def fit(self, source: Batch, target: Batch, healthy_index: int) -> None:
        """Fit a new instance in closed form.

        Args:
            source: Training windows in time order. Those with no label are ignored.
            target: The same, of which any may have labels. It may be empty.
            healthy_index: The class whose confidence must fall with the distance to the source.
        """
        self.healthy_mask[healthy_index] = 1
        labelled = target.select_rows(target.labels["health"] != UNLABELLED)
        is_new_class = ~torch.isin(labelled.labels["health"], source.labels["health"])
        source = source.select_rows(source.labels["health"] != UNLABELLED)
        source = concatenate_batches([source, labelled.select_rows(is_new_class)])
        self.classifier.fit_source(source.features, source.labels["health"])
        best_costs = self.classifier(source.features).costs.topk(2, largest=False).values
        relative_margin = best_costs.diff().median() / _UNIT_TEMPERATURE_MARGIN
        self.base_temperature.copy_(relative_margin.sqrt().clamp(*_BASE_TEMPERATURE_RANGE))
        is_complete = len(labelled.labels["health"].unique()) == self.grid[0]
        labels = target.labels["health"]
        if self.patterns and self.detections:
            defects = self.columns[DEFECTS_BLOCK]
            self.patterns.fit(source.features[:, defects], source.labels["health"])
            self.detections.fit((source.features[:, defects] == 1).float(), source.labels["health"])
            if not is_complete:
                detected = self.patterns.label_detections(target.features[:, defects])
                labels = labels.where(labels != UNLABELLED, detected)
        if (is_known := labels != UNLABELLED).any():
            self.classifier.fit_labelled(target.features[is_known], labels[is_known], is_complete)
        if len(target.features):
            self.classifier.fit_target(target.features, self._compute_physics(target.features))
        self.lda_weight.fill_(is_complete)
        if is_complete or "speed" in self.class_counts:
            self._fit_discriminants(labelled if is_complete else source)

    def _fit_discriminants(self, windows: Batch) -> None:
        has_labels = torch.stack([*windows.labels.values()]).amin(dim=0) != UNLABELLED
        windows = windows.select_rows(has_labels)
        pairs = windows.labels["health"] * self.grid[1] + windows.labels.get("speed", 0)
        for name, lda in self.discriminants.items():
            assert isinstance(lda, ShrinkageLda)
            lda.fit(windows.features[:, self.columns[name]], pairs)

    def _compute_physics(self, features: Tensor) -> Tensor:
        """Return the weighted log likelihood of the defect evidence, shape ``(n, classes)``."""
        if not self.patterns:
            return torch.zeros_like(features[:, :1]).expand(-1, self.grid[0])
        evidence = features[:, self.columns[DEFECTS_BLOCK]]
        return self.coefficients["physics_weight"] * self.patterns(evidence)

    def _compute_temperature(self, features: Tensor, match: Match, physics: Tensor) -> Tensor:
        """Return each window's temperature, which is log-linear in four signs of a wrong class.

        1. Other windows of the target are nearer to the class, so this one may be a new fault.
        2. The class is healthy, and the window is farther from it than its own windows are.
        3. Physics prefers another class.
        4. Envelope analysis is certain of defects that it seldom detected in the class.
        """
        classifier, coefficients = self.classifier, self.coefficients
        predicted = (physics - match.costs).argmax(dim=1)
        rows = torch.arange(predicted.shape[0], device=predicted.device)
        distances, slots = match.log_distances[rows, predicted], match.slots[rows, predicted]
        target_excess = (distances - classifier.target_distances[predicted, slots]).relu()
        source_excess = (distances - classifier.spreads[predicted, slots]).relu()
        physics_regret = physics.amax(dim=1) - physics[rows, predicted]
        surprisal = torch.zeros_like(physics_regret)
        if self.detections:
            detected = (features[:, self.columns[DEFECTS_BLOCK]] == 1).to(features.dtype)
            surprisal = -self.detections(detected)[rows, predicted] * detected.amax(dim=1)
        log_temperature = (
            target_excess @ self.excess_slopes[0]
            + source_excess @ self.excess_slopes[1] * self.healthy_mask[predicted]
            + coefficients["physics_disagreement_slope"] * physics_regret
            + coefficients["detection_surprisal_slope"] * surprisal
        )
        return self.base_temperature * log_temperature.clamp(max=_MAX_LOG_TEMPERATURE).exp()
