"""``faultshift export``."""

import argparse
from pathlib import Path


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to ``parser``."""
    parser.set_defaults(command=_export_model)
    parser.add_argument("checkpoint", type=Path, metavar="CKPT")
    parser.add_argument("--out", dest="output_path", type=Path, required=True, metavar="FILE.onnx")


def _export_model(checkpoint: Path, output_path: Path) -> int:
    from faultshift.training.export import export_onnx

    input_description = export_onnx(checkpoint, output_path)
    print(f"The model is in {output_path}. {input_description}")
    return 0
