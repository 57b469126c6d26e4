import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

from faultshift.cli import main

ROOT = Path(__file__).parents[1]


def test_every_package_is_installed():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    actual = {
        ".".join([package, *file.parent.relative_to(ROOT / directory).parts])
        for package, directory in settings["package-dir"].items()
        for file in (ROOT / directory).rglob("*.py")
    }
    assert actual == set(settings["packages"])


def test_command_line_starts_without_the_heavy_libraries():
    code = "import sys, faultshift.cli; print({'torch', 'numpy'} & set(sys.modules))"
    code += "; import faultshift.cli.inspect; assert 'torch' not in sys.modules"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_installed_command_exits_without_warnings(plant_model):
    program = Path(sys.executable).with_name("faultshift")
    result = subprocess.run([program, "export", plant_model, "--out=m.onnx"], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_simulate_honors_its_options_and_never_overwrites(assert_cli_error):
    command = ["simulate", "bearing", "--out=rig", "--rpm=900", "--seconds=0.5"]
    command += ["--defect-mm", "0.2", "1"]
    assert main(command) == 0
    manifest = pd.read_csv("rig/manifest.csv")
    assert manifest.groupby("domain").size().to_dict() == {"0.2mm": 5, "1mm": 5}
    assert {np.load(f"rig/{path}").shape for path in manifest["path"]} == {(6000,)}
    assert manifest["path"].str.startswith("simulated").all()
    assert "not empty" in assert_cli_error(main(command))
