"""A study's specification, and the trials that it expands to."""

from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

from omegaconf import MISSING

from faultshift.core.errors import FaultshiftError
from faultshift.core.hashing import compute_hash
from faultshift.core.validation import check_choice
from faultshift.datamodules.composition import Composition, CompositionKind

type Overrides = dict[str, Any]
"""Options of ``fit``, by their names on the command line."""

MAX_TRIALS = 100_000
TRIAL_KEYS = ("study", "protocol", "method", "source", "target", "variant", "seed")

_FIGURES_FROM_CALLBACK = {"tsne", "eigenvalues", "curves"}


@dataclass
class Transfer:
    """A pair of domains.

    Attributes:
        source: The domain whose labels are known.
        target: The domain that is scored.
        development: Whether designs were tuned on this transfer.
        protocols: The protocols that it runs in; by default, all.
        overrides: Options for its trials.
        variants: Options by variant name, which replace the study's variants.
        compositions: Target compositions, which replace the study's.
    """

    source: str = MISSING
    target: str = MISSING
    development: bool = False
    protocols: list[str] | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    variants: dict[str, dict[str, Any]] | None = None
    compositions: list[str] | None = None


@dataclass
class MethodSpec:
    """One method of a study.

    Attributes:
        config: The config file that ``fit`` would take.
        overrides: Options on top of ``config``.
        excluded_overrides: Options of the study, protocol or transfer that it ignores.
        estimator: A key of ``ESTIMATORS``: a scikit-learn model that replaces the config's.
        best_of: Other methods. This one runs nothing, and in each protocol takes the results of
            the one with the highest mean score.
        baseline: Whether other methods are compared with it.
        protocols: The protocols that it runs in; by default, all.
        variants: Options by variant name, which replace the study's and the transfer's variants.
        published: The published score for each task, to print beside the measured one.
    """

    config: str = ""
    overrides: dict[str, Any] = field(default_factory=dict)
    excluded_overrides: list[str] = field(default_factory=list)
    estimator: str | None = None
    best_of: list[str] = field(default_factory=list)
    baseline: bool = False
    protocols: list[str] | None = None
    variants: dict[str, dict[str, Any]] | None = None
    published: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    """One run of a study. Its first seven attributes, ``TRIAL_KEYS``, identify it.

    Attributes:
        config: The config file.
        overrides: All options on top of ``config``.
        estimator: The scikit-learn model that replaces the config's, if any.
        extra_metrics: Keys of ``EXTRA_METRICS``.
        is_illustrated: Whether the figures of single runs show this one.
        has_figures: Whether they need its ``Figures`` callback.
    """

    study: str
    protocol: str
    method: str
    source: str
    target: str
    variant: str
    seed: int
    config: str
    overrides: Overrides
    estimator: str | None
    extra_metrics: list[str]
    is_illustrated: bool
    has_figures: bool

    @property
    def keys(self) -> dict[str, Any]:
        """The value of each of ``TRIAL_KEYS``."""
        return {name: getattr(self, name) for name in TRIAL_KEYS}

    @property
    def name(self) -> str:
        """A readable file name that is unique within the study."""
        return format_trial_name(self.keys)


def format_trial_name(values: dict[str, Any]) -> str:
    """Return the name of the trial whose ``TRIAL_KEYS`` are in ``values``, such as a record."""
    keys = {name: values[name] for name in TRIAL_KEYS}
    text = "-".join(str(keys[name]) for name in TRIAL_KEYS[1:] if keys[name] != "")
    safe_text = "".join(char if char.isalnum() or char in "._=-" else "_" for char in text)
    return f"{safe_text[:100]}-{compute_hash(keys)[:6]}"


@dataclass
class Study:
    """A grid of protocols × methods × variants × transfers × seeds.

    Attributes:
        name: Its name in records and tables.
        data: What the data is, and whether it is simulated. Every table and figure states it.
        metrics: The metrics to tabulate. Figures, paired tests and ``best_of`` use the first.
        seeds: The number of seeds, from 0.
        extends: Another study file, which supplies the keys that this one omits.
        sweep_seeds: The maximum number of seeds for a method's own variants.
        extra_metrics: Keys of ``EXTRA_METRICS``.
        overrides: Options for every trial. Those of the protocol, transfer, method and variant
            follow in that order. The option ``config`` replaces the method's config.
        protocols: Options by protocol name.
        transfers: The pairs of domains.
        methods: The methods, by name.
        variants: Options by variant name.
        compositions: Values of ``data.composition``. They become the variants, and add the
            robustness metrics and tables, in which each protocol is a data set.
        pool_variants: Whether the summaries average over variants too.
        figures: Keys of ``FIGURES``.
        curves: The logged values that the figure ``curves`` draws.
    """

    name: str = MISSING
    data: str = MISSING
    metrics: list[str] = field(default_factory=list)
    seeds: int = 1
    extends: str | None = None
    sweep_seeds: int = MAX_TRIALS
    extra_metrics: list[str] = field(default_factory=list)
    overrides: dict[str, Any] = field(default_factory=dict)
    protocols: dict[str, dict[str, Any]] = MISSING
    transfers: list[Transfer] = MISSING
    methods: dict[str, MethodSpec] = MISSING
    variants: dict[str, dict[str, Any]] = field(default_factory=dict)
    compositions: list[str] = field(default_factory=list)
    pool_variants: bool = False
    figures: list[str] = field(default_factory=lambda: ["scores"])
    curves: list[str] = field(default_factory=lambda: ["train/loss"])

    def __post_init__(self) -> None:
        if self.compositions:
            self.extra_metrics = [*dict.fromkeys([*self.extra_metrics, "robustness"])]
        default_metric = "known_balanced_accuracy" if self.compositions else "macro_f1"
        self.metrics = self.metrics or [default_metric]
        self.variants = _expand_compositions(self) or {"": {}}
        for transfer in self.transfers:
            transfer.variants = _expand_compositions(transfer)

    def create_trials(
        self, seed_count: int | None = None, methods: list[str] | None = None
    ) -> list[Trial]:
        """Return the trials by seed and then by transfer.

        In that order an interrupted study still compares every method, and consecutive trials
        reuse the same data.

        Args:
            seed_count: The number of seeds; by default, the study's.
            methods: The names of the methods to include; by default, all.
        """
        seed_count = self.seeds if seed_count is None else seed_count
        if seed_count < 1:
            raise FaultshiftError(f"The number of seeds is {seed_count}; it must be at least 1.")
        method_names = self._select_methods(methods)
        combinations = (
            (protocol, name, variant, transfer)
            for transfer, protocol, name in product(self.transfers, self.protocols, method_names)
            if self._runs_in_protocol(self.methods[name], protocol)
            and self._runs_in_protocol(transfer, protocol)
            for variant in self._get_variants(self.methods[name], transfer)
            if not self._repeats_no_shift(protocol, variant, transfer)
        )
        grid = list(islice(combinations, MAX_TRIALS + 1))
        if seed_count * len(grid) > MAX_TRIALS:
            raise FaultshiftError(f"Too many runs: a study holds {MAX_TRIALS:,} at most. Split it.")
        return [
            self._create_trial(protocol, method, variant, transfer, seed)
            for seed in range(seed_count)
            for protocol, method, variant, transfer in grid
            if seed < self.sweep_seeds or variant in (transfer.variants or self.variants)
        ]

    def _select_methods(self, names: list[str] | None) -> list[str]:
        """Return the methods that run for ``names``, in the study's order."""
        selected = set(names or self.methods)
        for name in sorted(selected & self.methods.keys()):
            selected.update(self.methods[name].best_of)
        for name in sorted(selected):
            check_choice("method", name, self.methods)
        return [name for name, spec in self.methods.items() if name in selected and spec.config]

    def _runs_in_protocol(self, item: MethodSpec | Transfer, protocol: str) -> bool:
        return protocol in (item.protocols or self.protocols)

    def _get_variants(self, method: MethodSpec, transfer: Transfer) -> dict[str, Overrides]:
        return method.variants or transfer.variants or self.variants

    def _repeats_no_shift(self, protocol: str, variant: str, transfer: Transfer) -> bool:
        """Return whether an earlier transfer has the same trial: ``no_shift`` has no target."""
        if not (self.compositions and variant == CompositionKind.NO_SHIFT):
            return False
        return any(
            (earlier.source, earlier.overrides) == (transfer.source, transfer.overrides)
            and self._runs_in_protocol(earlier, protocol)
            and variant in (earlier.variants or self.variants)
            for earlier in self.transfers[: self.transfers.index(transfer)]
        )

    def _create_trial(
        self, protocol: str, method: str, variant: str, transfer: Transfer, seed: int
    ) -> Trial:
        spec = self.methods[method]
        shared = {**self.overrides, **self.protocols[protocol], **transfer.overrides}
        overrides = {
            "data.source": transfer.source,
            "data.target": transfer.target,
            **{name: shared[name] for name in shared if name not in spec.excluded_overrides},
            **spec.overrides,
            **self._get_variants(spec, transfer)[variant],
            "seed_everything": seed,
        }
        first = (next(iter(self.protocols)), self.transfers[0], next(iter(self.variants)), 0)
        is_illustrated = (protocol, transfer, variant, seed) == first
        has_figures = is_illustrated and not _FIGURES_FROM_CALLBACK.isdisjoint(self.figures)
        keys = (self.name, protocol, method, transfer.source, transfer.target, variant, seed)
        config = overrides.pop("config", spec.config)
        options = config, overrides, spec.estimator, self.extra_metrics
        return Trial(*keys, *options, is_illustrated, has_figures)


def _expand_compositions(item: Study | Transfer) -> dict[str, Overrides] | None:
    """Return the variants of ``item``, which are its compositions if it has any."""
    if not item.compositions:
        return item.variants
    if item.variants:
        raise FaultshiftError("A study or transfer takes `variants` or `compositions`, not both.")
    for name in item.compositions:
        Composition.from_text(name)
    return {name: {"data.composition": name} for name in item.compositions}
