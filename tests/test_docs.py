import re
import shlex
from dataclasses import fields
from pathlib import Path

import pytest

import faultshift.models
from faultshift.cli import main
from faultshift.io.manifest import read_manifest
from faultshift.study import spec, study_file
from faultshift.study.estimators import ESTIMATORS
from faultshift.study.extra_metrics import EXTRA_METRICS
from faultshift.study.figures import FIGURES

ROOT = Path(__file__).parents[1]


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(
    ("page", "expected_output", "expected_files"),
    [
        (
            "bearing-guide.md",
            [
                "outer_race_1650rpm.npy: outer_race",
                "inner_race_1650rpm.npy: inner_race",
                "ball_1650rpm.npy: unknown",
            ],
            ["physics.html", "bearing.html"],
        ),
        ("process-guide.md", ["nov.csv: normal", ": hanging ("], ["process.html", "furnace.onnx"]),
    ],
)
def test_a_guide_runs_as_written(page, expected_output, expected_files, capsys):
    for line in "".join(read_code_blocks(page, "sh")).splitlines():
        assert main(shlex.split(line.removeprefix("faultshift "))) == 0, line
    output = capsys.readouterr().out
    assert [item for item in expected_output if item not in output] == []
    assert all(Path(name).stat().st_size > 50_000 for name in expected_files)
    (directory,) = (item for item in ("rig", "plant") if Path(item).exists())
    Path(directory, "example.csv").write_text(*read_code_blocks(page, "csv"))
    assert all(row.file.exists() for row in read_manifest(Path(directory, "example.csv")))


def test_the_monitoring_guide_runs_as_written(capsys):
    outputs = []
    for line in "".join(read_code_blocks("monitoring-guide.md", "sh")).splitlines():
        assert main(shlex.split(line.removeprefix("faultshift "))) == 0, line
        outputs.append(capsys.readouterr().out)
    _, _, alarms, first_call, second_call, _, bearing_alarms, verdict = outputs
    (example,) = read_code_blocks("monitoring-guide.md", "text")
    assert example[:19] + "  alarm raised" in alarms
    assert len(first_call.splitlines()) == alarms.count("  alarm ")
    assert second_call == ""
    assert "alarm changed: outer_race" in bearing_alarms
    assert "2300.npy: outer_race" in verdict
    assert all(Path(name).stat().st_size > 50_000 for name in ("furnace.html", "bearing.html"))
    exec(*read_code_blocks("monitoring-guide.md", "python"))
    assert f"{example[:19]} raised anomaly" in capsys.readouterr().out


def test_python_api_example_prints_what_its_comments_say(capsys):
    (example,) = read_code_blocks("python-api.md", "python")
    assert main(shlex.split(re.search("`faultshift (.*)`", example)[1])) == 0
    capsys.readouterr()
    exec(example)
    assert capsys.readouterr().out.splitlines() == re.findall(r"\)  # (.*)", example)


def test_extension_examples_run_as_written(monkeypatch):
    sharpen, *modules, plain_trainer = read_code_blocks("extending.md", "python")
    Path("extra").mkdir()
    Path("extra/sharpen.py").write_text(sharpen)
    for source in modules:
        Path(source.split()[1]).write_text(source)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(faultshift.models, "__path__", [*faultshift.models.__path__, "extra"])
    commands = [
        *read_code_blocks("extending.md", "sh"),
        "fit --config conf/mmec_oct_nov.yaml --model Sharpen",
    ]
    short_run = [
        "--trainer.max_epochs=1",
        "--trainer.limit_train_batches=2",
        "--figures=false",
        "--acceptance=false",
    ]
    for command in commands:
        assert main([*shlex.split(command.removeprefix("PYTHONPATH=. ")), *short_run]) == 0, command
    assert "train/entropy" in Path("runs/mmec_oct_nov-2/curves/metrics.csv").read_text()
    assert faultshift.load("runs/mmec_oct_nov-2").classes == ["channeling", "hanging", "normal"]
    namespace = {}
    exec(plain_trainer.replace("max_epochs=4", "max_epochs=2, limit_train_batches=2"), namespace)
    assert namespace["diagnosis_model"].classes == ["channeling", "hanging", "normal"]


def test_study_reference_has_every_key_metric_figure_and_estimator():
    yaml_keys = {field: key for key, field in study_file._FIELDS_BY_YAML_KEY.items()}
    keys = [
        yaml_keys.get(field.name, field.name)
        for table in (spec.Study, spec.Transfer, spec.MethodSpec)
        for field in fields(table)
    ]
    reference = (ROOT / "docs/studies.md").read_text()
    names = [*keys, *EXTRA_METRICS, *FIGURES, *ESTIMATORS]
    assert [name for name in names if f"`{name}`" not in reference] == []


def test_every_link_between_pages_has_a_target():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", item).replace(" ", "-") for item in titles
                ], page.name
