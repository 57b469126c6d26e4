"""The experiments that ship with the package, one YAML file each."""

from pathlib import Path

DIRECTORY = Path(__file__).parent


def find_config(name: str | Path) -> Path:
    """Return the file ``name`` or, if ``conf/NAME.yaml`` does not exist, the package's own copy."""
    path = Path(name)
    if path.is_file():
        return path
    packaged_path = DIRECTORY.parent / path
    if path.parts[:1] == ("conf",) and packaged_path.is_file():
        return packaged_path
    names = sorted(f"conf/{file.relative_to(DIRECTORY)}" for file in DIRECTORY.rglob("*.yaml"))
    raise FileNotFoundError(f"{name}: no such config. The package has {', '.join(names)}.")
