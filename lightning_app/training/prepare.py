"""``prepare --out``: a config's features as the files that the precomputed configs read."""

from pathlib import Path

import numpy as np

from faultshift.datamodules.domain import ROLES
from faultshift.datamodules.transfer import TransferData
from faultshift.io.feature_file import create_feature_file

_CHUNK_SIZE = 256


def write_feature_files(data: TransferData, output_directory: Path) -> list[Path]:
    """Write ``source.h5`` and any ``target.h5`` to ``output_directory``, and return their paths.

    Each holds ``features``, the labels of each task, and each window's ``split``.
    """
    paths = {
        role: output_directory / f"{role}.h5" for role in (ROLES if data.target else ROLES[:1])
    }
    for path in paths.values():
        if path.exists():
            raise FileExistsError(f"{path} exists. Delete it, or give another --out.")
    for role, path in paths.items():
        domain = data.domains[role]
        labels = domain.ground_truth[list(data.schema["tasks"])].dropna(axis=1, how="all")
        columns = labels.fillna("").assign(split=domain.windows["split"]).to_dict("list")
        indices = np.arange(len(domain.windows))
        chunks = (
            domain.features[part] for part in np.split(indices, indices[_CHUNK_SIZE::_CHUNK_SIZE])
        )
        with create_feature_file(path, len(indices), chunks, columns) as file:
            file.attrs.update(role=role, target_labelled=data.target_labelled)
    return list(paths.values())
