from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.io import savemat

from faultshift.cli import main


@pytest.fixture
def run_inspect(capsys):
    def run_command(*arguments, expected_status=0):
        assert main(["inspect", *arguments]) == expected_status
        return " ".join(" ".join(capsys.readouterr()).split())

    return run_command


def test_the_problems_of_a_vibration_manifest_are_named(simulated, run_inspect):
    healthy, seconds = simulated("healthy", 5), np.arange(60_000) / 12_000
    signals = {
        "a": healthy,
        "clipped": simulated("ball", 5).clip(-0.2, 0.2),
        "short": simulated("inner_race", 1),
        "tone": simulated("healthy", 5, seed=1) + np.sin(2 * np.pi * 3200 * seconds),
        "dead": 0 * seconds,
    }
    for name, signal in signals.items():
        soundfile.write(f"{name}.wav", signal, 12_000, "FLOAT")
    savemat("copy.mat", {"x": 9.81 * healthy, "fs": 12_000})
    rows = "a.wav,old,healthy clipped.wav,old,ball short.wav,old,inner tone.wav,new,Healthy"
    lines = f"path,domain,label {rows} copy.mat,new, dead.wav,new,".split()
    Path("m.csv").write_text("\n".join(lines))
    output = run_inspect("m.csv", expected_status=1)
    assert "row 7: dead.wav never changes" in output
    assert "healthy 10 10" in output
    assert "in healthy operation: 3000–3375 Hz +" in output
    assert output.count("are clipped") == 1
    assert "clipped.wav: " in output.partition("Warnings")[2]
    assert "inner is too small to learn in old: 2 windows" in output
    assert "listed twice: a.wav in old, and copy.mat in new" in output


def test_the_problems_of_a_process_manifest_are_named(plant_table, run_inspect):
    plant_table([0] * 700).assign(valve=1).to_csv("oct.csv")
    november = plant_table([0] * 700, [0, 5, 0], seed=1).drop(columns="z").assign(valve=1)
    november.rename(columns=str.upper).to_csv("nov.csv")
    Path("m.csv").write_text("path,domain,label\noct.csv,oct,normal\nnov.csv,nov,")
    output = run_inspect("m.csv")
    assert "all states together: y +" in output
    assert "nov.csv (nov) lacks z, which" in output
    assert "Dead or constant throughout: valve" in output


@pytest.mark.parametrize("dead_length", [36_000, 500])
def test_each_signal_of_a_single_file_is_described(dead_length, simulated, run_inspect):
    savemat("two.mat", {"DE": simulated("ball"), "FE": np.zeros(dead_length)})
    output = run_inspect("two.mat", "--rate=12000")
    assert "36000 samples of DE, at 12000 Hz, 3 s Warnings: none." in output
    assert "dead" in output.partition("of FE")[2]


def test_a_setting_named_path_does_not_make_a_manifest(run_inspect):
    np.savetxt("a.csv", np.sin(np.arange(99)), header="Path,C:\\rig\\a\nacc", comments="")
    assert "99 samples of acc" in run_inspect("a.csv")


def test_a_directory_names_what_it_skips_and_a_table_keeps_its_zone(plant_table, run_inspect):
    Path("d").mkdir()
    Path("d/pump.dxd").touch()
    table = plant_table([0] * 50).tz_localize("+08:00").rename(columns={"x": "Ciśnienie"})
    table.to_csv("d/plant.csv", encoding="cp1250")
    output = run_inspect("d", "--encoding=cp1250")
    assert "pump.dxd was skipped" in output
    assert "from 2024-03-01 00:00:00+08:00" in output
    assert "Ciśnienie, y, z" in output
