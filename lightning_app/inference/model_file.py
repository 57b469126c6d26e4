"""``model.ckpt``: a Lightning checkpoint with our metadata. Opening one runs no code from it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from zipfile import ZipFile

import numpy as np
from lightning_utilities import apply_to_collection

from faultshift.core.custom_objects import CustomObjects
from faultshift.core.errors import FaultshiftError, InputError
from faultshift.inference.checkpoint_reader import read_checkpoint
from faultshift.inference.metadata import FORMAT, ModelMetadata
from faultshift.inference.migrations import migrate_metadata
from faultshift.io import limits

if TYPE_CHECKING:
    from torch import Tensor

    from faultshift.models.nets.network import Network

METADATA_KEY = "faultshift"

_EXTERNAL_CLASS_MESSAGE = "it names a class from outside faultshift, and is not opened."


def write_metadata(checkpoint: dict[str, Any], metadata: ModelMetadata) -> None:
    """Add ``metadata`` to ``checkpoint``, with its arrays as tensors, which need no pickle."""
    import torch

    checkpoint[METADATA_KEY] = apply_to_collection(metadata.to_dict(), np.ndarray, torch.tensor)


def read_metadata(checkpoint: Mapping[str, Any]) -> ModelMetadata:
    """Return the metadata of ``checkpoint``, migrated from any earlier format."""
    from torch import Tensor

    stored = apply_to_collection(checkpoint[METADATA_KEY], Tensor, Tensor.numpy, force=True)
    return _parse_metadata(stored)


def _parse_metadata(stored: dict[str, Any]) -> ModelMetadata:
    stored = migrate_metadata(stored)
    if stored["format"] != FORMAT:
        raise FaultshiftError(
            f"its format is {stored['format']!r}, not {FORMAT}. Upgrade faultshift."
        )
    return ModelMetadata.from_dict(stored)


def find_model_file(path: Path) -> Path:
    """Return ``path``, or its ``model.ckpt`` if it is a run directory."""
    return path / "model.ckpt" if path.is_dir() else path


@dataclass(frozen=True)
class ModelFile:
    """The ``metadata`` and the whole ``content`` of the checkpoint at ``path``."""

    path: Path
    metadata: ModelMetadata
    content: bytes = field(repr=False)

    @classmethod
    def from_path(cls, path: Path, needs_network: bool = True) -> Self:
        """Open the model file ``path``, or the ``model.ckpt`` in the run directory ``path``.

        If ``needs_network``, a healthy-only model is rejected. This does not import torch.
        """
        path = find_model_file(path)
        with path.open("rb") as file, report_damage(path), ZipFile(file) as archive:
            limits.check_archive(path, archive)
            if archive.testzip():  # torch itself would load flipped bits
                raise OSError("a checksum is wrong")
            metadata = _parse_metadata(read_checkpoint(archive)[METADATA_KEY])
            if not metadata.method.isidentifier():
                raise FaultshiftError(_EXTERNAL_CLASS_MESSAGE)
            if needs_network and not metadata.network:
                raise FaultshiftError(
                    "it is a healthy-only model, which has no network to test, export or train "
                    "further. Use it with `faultshift monitor` or `faultshift diagnose`."
                )
            file.seek(0)
            return cls(path, metadata, file.read())

    def read_state_dict(self) -> dict[str, Tensor]:
        """Return the weights of the whole method."""
        import torch

        with report_damage(self.path):
            checkpoint = torch.load(BytesIO(self.content), map_location="cpu", weights_only=True)
            # Lightning would import a class that the hyperparameters name.
            if "class_path" in repr(checkpoint.get("hyper_parameters")):
                raise FaultshiftError(_EXTERNAL_CLASS_MESSAGE)
            return checkpoint["state_dict"]

    def build_network(self, custom_objects: CustomObjects = ()) -> Network:
        """Return the stored network in evaluation mode, in single precision and on the CPU.

        Args:
            custom_objects: Any network or backbone class from outside the package.
        """
        from faultshift.inference.network_builder import build_network  # imports torch

        assert self.metadata.network
        state_dict = self.read_state_dict()
        with report_damage(self.path):
            return build_network(self.metadata.network, state_dict, custom_objects)


@dataclass
class StoredNetwork:
    """The network of ``file``, which is built from it and ``custom_objects`` on first use."""

    file: ModelFile
    custom_objects: CustomObjects

    @cached_property
    def torch_module(self) -> Network:
        """The network itself."""
        return self.file.build_network(self.custom_objects)

    def compute_logits(self, features: np.ndarray) -> np.ndarray:
        """Return the ``(n, classes)`` logits of health for ``(n, *shape)`` features."""
        import torch

        module = self.torch_module
        with torch.inference_mode():
            return module(torch.from_numpy(features).float())["health"].logits.numpy()


@contextmanager
def report_damage(path: Path) -> Iterator[None]:
    """Turn any failure to interpret the model file ``path`` into one error that names it."""
    try:
        yield
    except InputError:
        raise
    except FaultshiftError as error:
        raise type(error)(f"{path}: {error}") from error
    except Exception as error:  # the type depends on where the damage is
        raise InputError(
            f"{path}: not a faultshift model, or a damaged one. Give the model.ckpt of a run."
        ) from error
