from pathlib import Path

import pandas as pd
import pytest

from faultshift.study.records import RESULT_COLUMNS
from faultshift.study.results import collect_results
from faultshift.study.robustness import create_robustness_tables
from faultshift.study.spec import MethodSpec, Study, Transfer
from faultshift.study.tables import write_tables

METHOD, BASELINE = MethodSpec("config"), MethodSpec("config", baseline=True)


def build_results(runs, methods, **options):
    """Each of ``runs`` is (protocol, method, target, variant, seed, scores by metric)."""
    rows = [
        ["s", protocol, method, "a", target, variant, seed, "health", metric, value, 1.0]
        for protocol, method, target, variant, seed, scores in runs
        for metric, value in (scores | {"leakage": 0}).items()
    ]
    table = pd.DataFrame(rows, columns=RESULT_COLUMNS)
    transfers = [Transfer("a", target, target == "b") for target in table["target"].unique()]
    protocols = {name: {} for name in table["protocol"]}
    study = Study("s", "x", protocols=protocols, transfers=transfers, methods=methods, **options)
    return collect_results(study, table, [], Path())


def test_tables_match_hand_worked_statistics_and_escape_names():
    methods = {"<b>|_x": METHOD, "weak": BASELINE, "strong": BASELINE}
    runs = [
        ("p", method, target, "", seed, {"macro_f1": base + step + 2 * seed})
        for method, base in zip(methods, (90, 10, 80), strict=True)
        for step, target in enumerate("bcd")
        for seed in (0, 1)
    ]
    write_tables(build_results(runs, methods), Path())
    text = " ".join(Path("tables.md").read_text("utf-8").split())
    # Six positive differences out of six: p = 2 / 2**6.
    assert r"| \<b\>\|\_x | 92.00 ± 1.41 | 0.031 |" in text
    assert "| strong | 82.00 ± 1.41 | best baseline |" in text
    assert "a→b†" in text
    latex = Path("tables.tex").read_text("utf-8")
    assert r"\textbar{}\_x" in latex
    assert r"\shortstack[l]{health\\{}macro\_f1}" in latex


def test_best_of_takes_one_member_for_each_protocol():
    methods = {"x": METHOD, "y": METHOD, "best": MethodSpec(best_of=["x", "y"])}
    scores = {("p", "x"): (90, 50), ("p", "y"): (60, 60), ("q", "x"): (1, 2), ("q", "y"): (3, 4)}
    runs = [
        (protocol, method, target, "", 0, {"macro_f1": value})
        for (protocol, method), values in scores.items()
        for target, value in zip("bc", values, strict=True)
    ]
    best = build_results(runs, methods).primary_scores.query("method == 'best'")
    assert best["value"].tolist() == [90, 50, 3, 4]


@pytest.fixture
def robustness_tables():
    cases = [("p", "all"), ("p", "no_shift"), ("p", "one_fault:ball"), ("q", "all")]
    accuracies = {"new": (100, 94, 70, 80), "weak": (99, 99, 99, 1), "strong": (60, 99, 81, 60)}
    counts = [
        {"count/correct": 1000, "count/confident": 900, "count/confident_correct": 900},
        {"count/correct": 0, "count/confident": 0, "count/confident_correct": 0},
        {"count/faulty_files": 4},
        {"count/correct": 200, "count/confident": 100, "count/confident_correct": 60},
    ]
    runs = []
    for missed_count, (method, values) in zip((3, 1, 2), accuracies.items(), strict=True):
        for (protocol, variant), accuracy, scores in zip(cases, values, counts, strict=True):
            scores = scores | {"known_balanced_accuracy": accuracy}
            scores["source_balanced_accuracy"] = 97 if variant == "all" else 0
            if "count/faulty_files" in scores:
                scores["count/missed_files"] = missed_count
            runs.append((protocol, method, "b", variant, 0, scores))
    methods = {"new": METHOD, "weak": BASELINE, "strong": BASELINE}
    results = build_results(runs, methods, compositions=["all", "no_shift", "one_fault:ball"])
    return create_robustness_tables(results.study, results.scores)


def test_overall_robustness_matches_hand_worked_values(robustness_tables):
    overall = robustness_tables[0]
    assert "best baseline: strong" in overall.title  # `weak` wins if cases have equal weights
    assert dict(zip(overall.body["measure"], overall.body["new"], strict=True)) == {
        "cases": "4",
        "mean error": "16.0",  # (12 + 20) / 2
        "error / baseline's": "0.53",  # 16 / ((20 + 40) / 2)
        "cases over 5 below baseline": "1 of 4",  # exactly 5 below does not count
        "accuracy, every class": "90.0",
        "healthy recall": "",
        "wrong among confident": "4.0",  # 40 of 1000, where the mean of the ratios is 20
        "confident among correct": "80.0",
        "false fault verdicts": "",
        "missed faults": "3 of 4",
        "avoidable misses": "2 of 4",
        "no-shift gap": "3.0",
        "wrong among confident, worst data set": "40.0 (q)",
        "no-shift gap, worst data set": "3.0 (p)",
    }


def test_robustness_is_split_by_data_set_and_by_composition(robustness_tables):
    _, by_data_set, by_composition = (table.body for table in robustness_tables)
    assert by_data_set.query("method == 'new'")["mean error"].tolist() == ["12.0", "20.0"]
    rows = by_composition.query("method == 'new'").set_index("composition")["mean error"]
    assert rows.to_dict() == {"all": "10.0", "one_fault": "30.0", "no_shift": "6.0"}


def test_selection_regret_is_the_best_score_minus_the_mean_of_the_selected():
    methods = {
        "plain": METHOD,
        "tuned": MethodSpec("config", variants={"w=1": {}, "w=2": {}}),
        "best": MethodSpec(best_of=["plain"]),
    }
    candidates = [("plain", ""), ("tuned", "w=1"), ("tuned", "w=2")]
    cases = {"b": [(70, 1), (90, 0), (60, 1)], "c": [(50, 0), (40, 0), (80, 1)]}
    runs = [
        ("p", method, target, variant, 0, {"macro_f1": score, "selection/x": criterion})
        for target, values in cases.items()
        for (method, variant), (score, criterion) in zip(candidates, values, strict=True)
    ]
    write_tables(build_results(runs, methods), Path())
    table = pd.read_csv("selection.csv").query("criterion == 'x'")
    assert table["selected"].tolist() == ["plain; tuned w=2", *["tuned w=2"] * 3]
    assert table["regret"].tolist() == [25, 0, 30, 0]
    text = " ".join(Path("tables.md").read_text("utf-8").split())
    assert "| x | 72.50 | 12.50 | 12.50 | 25.00 | 2 |" in text
    assert "| random | 65.00 | 20.00 | 20.00 | 23.33 | 2 |" in text
    assert "| target_labels | 85.00 | 0.00 | 0.00 | 0.00 | 2 |" in text


def test_selection_never_chooses_between_shared_variants():
    runs = [
        ("p", method, "b", variant, 0, {"macro_f1": score + step, "selection/x": -step})
        for variant, score in (("snr=0", 40), ("snr=9", 90))
        for step, method in enumerate("mn")
    ]
    write_tables(build_results(runs, dict.fromkeys("mn", METHOD)), Path())
    assert pd.read_csv("selection.csv").query("criterion == 'x'")["regret"].tolist() == [1, 1]
