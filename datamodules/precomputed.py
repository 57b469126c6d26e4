"""Data modules for features that the user has already computed."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from faultshift.core.errors import FaultshiftError, InputError
from faultshift.datamodules.array_domain import ArrayDomain
from faultshift.datamodules.domain import ROLES, DomainRole
from faultshift.datamodules.sample_splits import split_by_class, split_without_labels
from faultshift.datamodules.splits import SOURCE_FRACTIONS, TARGET_VALIDATION_FRACTION
from faultshift.datamodules.transfer import TransferData
from faultshift.features.precomputed import PrecomputedInput
from faultshift.features.scaling import Scaling
from faultshift.io.feature_file import FeatureFile

_MAX_SCALING_VALUE_COUNT = 2**22


class PrecomputedData(TransferData[ArrayDomain]):
    """Reads ``source`` and ``target`` as HDF5 or NPZ files, with one row for each sample.

    Args:
        features_key: The key of the features.
        health_key: The key of the health labels: strings or integers. An empty string or a
            negative integer means unlabelled, and a target may lack the array.
        speed_key: The key of the optional speed labels. Null turns that task off.
        group_key: The key of the optional groups, which a split never divides.
    """

    def __init__(
        self,
        features_key: str = "features",
        health_key: str = "health",
        speed_key: str | None = "speed",
        group_key: str | None = "group",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.features_key, self.group_key = features_key, group_key
        self.label_keys = {"health": health_key, "speed": speed_key}

    def get_sample_shape(self, stored_shape: tuple[int, ...]) -> tuple[int, ...] | None:
        """Return the network's input shape for samples of ``stored_shape``, or None to reject."""
        return stored_shape or None

    @property
    def target_name(self) -> str | None:
        """The target file's name, without its directory."""
        return self.target and Path(self.target).name

    def load_domains(self) -> dict[DomainRole, ArrayDomain]:
        """Read the labels of both files, and split their samples."""
        if not self.source:
            raise FaultshiftError("Give the feature files: --data.source FILE --data.target FILE.")
        source = self._load_domain(FeatureFile(Path(self.source)), "source")
        if not self.target:
            return {"source": source, "target": replace(source)}
        target = self._load_domain(FeatureFile(Path(self.target)), "target")
        if source.pipeline.shape != target.pipeline.shape:
            raise InputError(
                f"A sample has shape {source.pipeline.shape} in {self.source}, but "
                f"{target.pipeline.shape} in {self.target}. Compute both in the same way."
            )
        if not len(target.get_indices("test")):
            raise InputError(
                f"{self.target}: no sample is left to test, since a split never divides a group. "
                "Give each class two groups or more, or set --data.group_key null."
            )
        return {"source": source, "target": target}

    def get_speed_classes(self) -> list[str]:
        """Return the visible speed labels, if the source has any and there are two or more."""
        source, target = (self.get_visible_labels(role)["speed"].dropna() for role in ROLES)
        classes = sorted({*source, *target})
        return classes if len(source) and len(classes) > 1 else []

    def _load_domain(self, file: FeatureFile, role: DomainRole) -> ArrayDomain:
        needs_labels = role == "source" or self.target_labelled > 0
        required = {"features_key": self.features_key}
        required |= {"health_key": str(self.label_keys["health"])} if needs_labels else {}
        for option, key in required.items():
            if key not in file.headers:
                raise InputError(
                    f"{file.path} has no array {key!r}, only {', '.join(file.headers) or 'none'}. "
                    f"Name the right one with --data.{option}."
                )
        shape, dtype = file.headers[self.features_key]
        sample_shape = self.get_sample_shape(shape[1:])
        if not sample_shape or 0 in shape or dtype.kind not in "fiub":
            raise InputError(
                f"{file.path}: {self.features_key!r} is {dtype} of shape {shape}. Give real "
                "numbers: (n, height, width) or (n, channels, height, width) to "
                "conf/precomputed_images.yaml, or (n, variables, steps) to "
                "conf/precomputed_windows.yaml."
            )
        labels = pd.DataFrame(
            {task: _read_labels(file, key, shape[0]) for task, key in self.label_keys.items()}
        )
        windows = labels.assign(split=self._assign_splits(file, role, labels))
        pipeline = PrecomputedInput(sample_shape)
        return ArrayDomain(file, self.features_key, windows, pipeline, self.max_memory_bytes)

    def _assign_splits(self, file: FeatureFile, role: DomainRole, labels: pd.DataFrame) -> Any:
        # `prepare --out` knows which windows overlap, so its split holds for the same settings.
        prepared_for = [file.attributes.get(name) for name in ("role", "target_labelled")]
        if "split" in file.headers and prepared_for == [role, self.target_labelled]:
            return _read_column(file, "split", len(labels))
        has_groups = self.group_key in file.headers
        groups = _read_column(file, str(self.group_key), len(labels)) if has_groups else None
        if role == "source":
            return split_by_class(labels, groups, *SOURCE_FRACTIONS[:2])
        if self.target_labelled:
            return split_by_class(labels, groups, self.target_labelled, TARGET_VALIDATION_FRACTION)
        return split_without_labels(len(labels), groups)


class PrecomputedImages(PrecomputedData):
    """Images of shape ``(n, height, width)`` or ``(n, channels, height, width)``."""

    def get_sample_shape(self, stored_shape: tuple[int, ...]) -> tuple[int, ...] | None:
        """Return ``(channels, height, width)``, or None if ``stored_shape`` is not an image's."""
        return {2: (1, *stored_shape), 3: stored_shape}.get(len(stored_shape))


class PrecomputedWindows(PrecomputedData):
    """Process windows of shape ``(n, variables, steps)``.

    Args:
        scaling: Whose training samples give each variable's median and IQR: the ``source``'s or
            each ``domain``'s own. ``none`` keeps the stored values, as does a file from
            ``prepare --out``, which is already scaled.
    """

    def __init__(
        self, scaling: Literal["source", "domain", "none"] = "source", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.scaling = scaling

    def get_sample_shape(self, stored_shape: tuple[int, ...]) -> tuple[int, ...] | None:
        """Return ``(variables, steps)``, or None if ``stored_shape`` is not a window's."""
        return stored_shape if len(stored_shape) == 2 else None

    def load_domains(self) -> dict[DomainRole, ArrayDomain]:
        """Read and split both files, and fit their scaling."""
        domains = super().load_domains()
        if self.scaling == "none" or all("role" in d.file.attributes for d in domains.values()):
            return domains
        source = _fit_scaling(domains["source"])
        target = _fit_scaling(domains["target"]) if self.scaling == "domain" else source
        scalings = (source, target.mask_constant_variables(source))
        for domain, scaling in zip(domains.values(), scalings, strict=True):
            domain.pipeline = replace(domain.pipeline, scaling=scaling)
        return domains


def _fit_scaling(domain: ArrayDomain) -> Scaling:
    indices, shape = domain.get_indices("train"), domain.pipeline.shape
    step = math.ceil(len(indices) * math.prod(shape) / _MAX_SCALING_VALUE_COUNT)
    domain.content_hash  # noqa: B018 - rejects NaN before it reaches the statistics
    return Scaling.fit(domain.read_samples(indices[::step]).mT.reshape(-1, shape[0]))


def _read_column(file: FeatureFile, key: str, row_count: int) -> np.ndarray:
    shape, _ = file.headers[key]
    if shape not in ((row_count,), (row_count, 1), (1, row_count)):
        raise InputError(
            f"{file.path}: {key!r} has shape {shape}, but there are {row_count} samples. Give one "
            "value for each sample, and class names or indices in place of one-hot rows."
        )
    return file.read_array(key).ravel()


def _read_labels(file: FeatureFile, key: str | None, row_count: int) -> pd.Series:
    if key not in file.headers:
        return pd.Series([None] * row_count, dtype=str)
    values = pd.Series(_read_column(file, str(key), row_count))
    if values.dtype.kind in "fiub":
        return values.map("{:.12g}".format).where(values >= 0)
    return values.str.strip().replace("", None)
