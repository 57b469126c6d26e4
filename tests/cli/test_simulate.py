from pathlib import Path

import pytest

from faultshift.cli import main


@pytest.mark.parametrize("value", ["inf", "nan", "0", "-1"])
@pytest.mark.parametrize("flag", ["--rpm", "--defect-mm", "--resonances", "--rate", "--seconds"])
def test_option_must_be_finite_and_positive(flag, value, assert_cli_error):
    message = assert_cli_error(main(["simulate", "bearing", "--out=out", f"{flag}={value}"]))
    assert flag[2:8] in message
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "options",
    [
        *("bearing --load=nan", "bearing --noise=inf", "bearing --noise=-1", "furnace --seed=-1"),
        *("bearing --rpm 900 900", "bearing --seconds=1e-9", "bearing --seconds=1e30"),
    ],
)
def test_other_invalid_options_write_nothing(options, assert_cli_error):
    assert_cli_error(main(["simulate", *options.split(), "--out=out"]))
    assert not Path("out").exists()


def test_existing_files_are_not_overwritten(assert_cli_error):
    Path("manifest.csv").write_text("mine")
    assert "not empty" in assert_cli_error(main(["simulate", "furnace", "--out=."]))
    assert Path("manifest.csv").read_text() == "mine"
