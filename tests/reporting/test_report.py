import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import faultshift
from faultshift.cli import main
from faultshift.inference.contributions import compute_healthy_ranges
from faultshift.inference.rule import diagnose
from faultshift.reporting import vibration_plots
from faultshift.reporting.process_section import ProcessTimeline

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
INJECTION_NAME = "=<script>alert(1)<script> $^$ <img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def open_report():
    """Return a function that opens a page, and checks that it loads no URL and runs no script."""
    if not CHROMIUM:
        pytest.skip("no Chromium is installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)

        def open_page(name):
            page = browser.new_page(viewport={"width": 420, "height": 800}, offline=True)
            events_seen = []
            for event in ("request", "dialog", "pageerror"):
                page.on(event, lambda item: events_seen.append(getattr(item, "url", str(item))))
            page.goto(Path(name).resolve().as_uri())
            assert [item for item in events_seen if not item.startswith("data:")] == [page.url]
            assert page.locator("script").count() == 0
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 200)")
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            return page

        yield open_page


def test_a_bearing_report_has_the_verdict_and_the_evidence(open_report, bearing_model, simulated):
    np.save(f"{INJECTION_NAME}.npy", simulated("inner_race"))
    arguments = [
        "diagnose",
        f"{INJECTION_NAME}.npy",
        "absent.npy",
        "--rate=12000",
        "--rpm=1750",
        "--report=r.html",
    ]
    assert main([*arguments, f"--model={bearing_model}"]) == 1
    page = open_report("r.html")
    assert page.locator("h2").all_inner_texts() == [f"{INJECTION_NAME}.npy", "absent.npy"]
    assert page.locator("h3").first.inner_text() == "The bearing has a damaged inner race"
    assert "No such file" in page.locator("#file-2").inner_text()
    captions = [
        text.split(".")[0].split(":")[0] for text in page.locator("figcaption").all_inner_texts()
    ]
    assert captions == [
        "The waveform",
        "The velocity spectrum",
        "The envelope spectrum",
        "The power spectrum",
        "The bispectrum",
    ]


def test_a_process_report_lists_its_alarms_with_labels_as_text(
    open_report, plant_model, plant_table
):
    plant_table(np.repeat([0, 2, 0, 1, 0], 300), 40).to_csv("t.csv")
    assert main(["diagnose", "t.csv", f"--model={plant_model}", "--report=r.html"]) == 0
    page = open_report("r.html")
    assert page.locator("h3").inner_text() == "Mostly normal, with 2 alarms"
    assert "but an alarm for" in page.locator(".card").inner_text()
    assert page.locator(".alarms td:nth-child(3)").all_inner_texts() == [
        "<script>drifted",
        "=noisy|_",
    ]
    assert page.locator("img").count() == 3


def test_a_process_timeline_shows_a_gap_and_the_variable_that_deviates(plant_model, plant_table):
    model, table = faultshift.load(plant_model), plant_table([0] * 900, 40)
    table["z"] += 0.8
    diagnosis = model.diagnose(table.drop(table.index[300:500]))
    ranges = compute_healthy_ranges(model.predictor)
    (figure, _), *_ = ProcessTimeline(diagnosis, ranges, model.classes, 35).draw_figures()
    assert figure.axes[0].get_title("left") == "z"
    (gap,) = (patch for patch in figure.axes[0].patches if patch.get_label() == "not assessed")
    assert gap.get_width() * 86_400 == pytest.approx(2010)


def test_a_report_replaces_a_report_and_nothing_else(simulated, assert_cli_error):
    np.save("a.npy", np.zeros(20_000))
    arguments = ["diagnose", "a.npy", "--rate=12000", "--rpm=1800", "--bearing=6205"]
    assert main([*arguments, "--report=r.html"]) == main([*arguments, "--report=r.html"]) == 0
    assert "seems dead" in Path("r.html").read_text()
    assert "is no report" in assert_cli_error(main([*arguments, "--report=a.npy"]))
    assert len(np.load("a.npy")) == 20_000


def test_an_analysts_report_states_the_speed_the_levels_and_the_action(open_report, simulated):
    unbalance = 2 * np.sin(2 * np.pi * 30 * np.arange(36_000) / 12_000)
    np.save(
        "a.npy", np.column_stack([simulated("healthy", seed=1), simulated("healthy") + unbalance])
    )
    options = [
        "--rate=12000",
        "--rpm=1700",
        "--unit=g",
        "--machine-group=2-rigid",
        "--report=r.html",
    ]
    assert main(["diagnose", "a.npy", *options]) == 0
    page = open_report("r.html")
    assert (
        page.locator("h3")
        .inner_text()
        .startswith("No bearing fault was found, but the vibration is high")
    )
    assert page.locator(".levels td:nth-child(3)").all_inner_texts() == ["B", "D"]
    text = page.locator("section").inner_text()
    assert float(page.locator(".facts td").first.inner_text().split()[0]) == pytest.approx(
        1800, abs=4
    )
    for expected in (
        "Hz), measured from the signal",
        "Recommended action",
        "Unbalance, misalignment",
    ):
        assert expected in text


def test_cursors_are_at_the_measured_speed_and_every_axis_has_a_unit(simulated):
    diagnosis = diagnose(simulated("inner_race"), rate=12_000, rpm=1700, bearing="6205", unit="g")
    figures = [
        figure
        for figure, _ in vibration_plots.plot_vibration(diagnosis.recording, diagnosis.segment, {})
    ]
    velocity, envelope = figures[1].axes[0], figures[2].axes[0]
    cursors = {
        lines.get_label().split()[0]: lines.get_segments()[0][0, 0]
        for lines in (*velocity.collections, *envelope.collections)
    }
    expected = {
        "1×,": 30,
        "2×,": 60,
        "BPFO": 107.5,
        "BPFI": 162.5,
        "BSF": 70.7,
        "2×BSF": 141.4,
        "FTF": 11.95,
    }
    assert cursors == pytest.approx(expected | {"Found,": 162.5}, rel=0.005)
    phasor = np.exp(2j * np.pi * 30 * np.arange(36_000) / 12_000)
    expected_mm_s = (
        2 * abs(np.mean(diagnosis.recording.signal[:, 0] * phasor)) * 9806.65 / (60 * np.pi)
    )
    assert np.interp(30, *velocity.lines[0].get_data()) == pytest.approx(expected_mm_s, rel=0.03)
    for axes in (figure.axes[0] for figure in figures):
        assert axes.get_xlabel().endswith(")")
        assert axes.get_ylabel().endswith(")")
