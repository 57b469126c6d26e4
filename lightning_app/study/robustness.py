"""The tables of a study over target compositions: overall, by data set and by composition."""

import numpy as np
import pandas as pd

from faultshift.datamodules.composition import CompositionKind
from faultshift.evaluation.selective import CONFIDENCE_THRESHOLD
from faultshift.evaluation.verdicts import HEALTHY_CONFIDENCE_THRESHOLD
from faultshift.study.spec import Study
from faultshift.study.table_formats import Table

REGRESSION_MARGIN = 5.0
"""In points: a case counts as a regression if it is further than this below the best baseline."""

ROBUSTNESS_NOTE = (
    "A case is one transfer, composition and seed. Accuracy is the balanced accuracy over the "
    "classes that the source has, and error is 100 minus that. Means weigh the data sets equally. "
    "The best baseline is the one with the lowest mean error. Confidence figures pool all windows, "
    f"and confident means {CONFIDENCE_THRESHOLD} or more. False fault verdicts are on the files of "
    "healthy-only targets. Missed faults are the files of the one or unseen fault that are called "
    f"healthy at {HEALTHY_CONFIDENCE_THRESHOLD} or more; they are avoidable as far as another "
    "method misses fewer in the same case. The no-shift gap is the accuracy on the source's own "
    "test windows, minus that in the composition no_shift."
)

_ACCURACY = "known_balanced_accuracy"
_CASE_KEYS = ["protocol", "transfer", "variant", "seed"]
_COUNTS = (
    *("correct", "confident", "confident_correct"),
    *("healthy_files", "false_fault_files", "faulty_files", "missed_files"),
)


def create_robustness_tables(study: Study, scores: pd.DataFrame) -> list[Table]:
    """Return the overall table, then those by data set and by composition.

    Args:
        study: A study with ``compositions``.
        scores: ``StudyResults.scores``.
    """
    cases = _tabulate_cases(scores)
    baseline = _find_best_baseline(study, cases)
    is_baseline = cases["method"] == baseline
    baseline_accuracy = cases[is_baseline].set_index(_CASE_KEYS)[_ACCURACY]
    cases = cases.join(baseline_accuracy.rename("baseline_accuracy"), on=_CASE_KEYS)
    overall = pd.DataFrame(
        {
            method: _summarize_cases(rows) | _summarize_worst_data_sets(rows)
            for method, rows in cases.groupby("method")
        }
    )
    title = f"Robustness over all data sets (best baseline: {baseline or 'none'})"
    return [
        Table(title, overall.reset_index(names="measure")),
        _create_group_table(cases, "protocol", "data set"),
        _create_group_table(cases, "composition", "composition"),
    ]


def _tabulate_cases(scores: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each method and case, with one column for each metric."""
    health = scores[scores["task"] == "health"]
    cases = health.pivot_table("value", ["method", *_CASE_KEYS], "metric")
    cases = cases.rename(columns=lambda metric: metric.removeprefix("count/"))
    metrics = [_ACCURACY, "healthy_recall", "source_balanced_accuracy", *_COUNTS]
    cases = cases.reindex(columns=metrics).reset_index()
    kinds = cases["variant"].astype(str).str.partition(":")[0]
    cases["composition"] = pd.Categorical(
        kinds, [*dict.fromkeys([*map(str, CompositionKind), *kinds])]
    )
    fewest_missed = cases.groupby(_CASE_KEYS)["missed_files"].transform("min")
    cases["avoidable_missed_files"] = cases["missed_files"] - fewest_missed
    # With no shift the source is halved, and often too short to have test windows of its own.
    keys = ["method", "protocol", "transfer", "seed"]
    whole = cases[kinds == CompositionKind.ALL].set_index(keys)["source_balanced_accuracy"]
    source_accuracy = cases[keys].join(whole, on=keys)["source_balanced_accuracy"]
    cases["gap"] = (source_accuracy - cases[_ACCURACY]).where(kinds == CompositionKind.NO_SHIFT)
    return cases


def _find_best_baseline(study: Study, cases: pd.DataFrame) -> str | None:
    """Return the most accurate baseline among those that have finished the most cases."""
    names = [name for name, method in study.methods.items() if method.baseline]
    ranks = {
        method: (len(rows), _average_data_sets(rows, _ACCURACY))
        for method, rows in cases[cases["method"].isin(names)].groupby("method")
    }
    return max(ranks, key=ranks.__getitem__, default=None)


def _create_group_table(cases: pd.DataFrame, column: str, name: str) -> Table:
    rows = [
        {name: group, "method": method, **_summarize_cases(rows)}
        for (group, method), rows in cases.groupby([column, "method"])
    ]
    return Table(f"Robustness by {name}", pd.DataFrame(rows))


def _summarize_cases(cases: pd.DataFrame) -> dict[str, str]:
    totals = cases[[*_COUNTS, "avoidable_missed_files"]].sum()
    paired = cases.dropna(subset="baseline_accuracy")
    error, baseline_error = (
        100 - _average_data_sets(paired, column) for column in (_ACCURACY, "baseline_accuracy")
    )
    is_regression = paired[_ACCURACY] < paired["baseline_accuracy"] - REGRESSION_MARGIN
    every_class = cases[cases["composition"] == CompositionKind.ALL]
    return {
        "cases": str(len(cases)),
        "mean error": _format_number(100 - _average_data_sets(cases, _ACCURACY)),
        "error / baseline's": _format_number(_compute_ratio(error, baseline_error), 2),
        f"cases over {REGRESSION_MARGIN:g} below baseline": _format_count(
            is_regression.sum(), len(paired)
        ),
        "accuracy, every class": _format_number(_average_data_sets(every_class, _ACCURACY)),
        "healthy recall": _format_number(_average_data_sets(cases, "healthy_recall")),
        "wrong among confident": _format_number(_compute_confident_error(cases)),
        "confident among correct": _format_number(
            100 * _compute_ratio(totals["confident_correct"], totals["correct"])
        ),
        "false fault verdicts": _format_count(totals["false_fault_files"], totals["healthy_files"]),
        "missed faults": _format_count(totals["missed_files"], totals["faulty_files"]),
        "avoidable misses": _format_count(totals["avoidable_missed_files"], totals["faulty_files"]),
        "no-shift gap": _format_number(_average_data_sets(cases, "gap")),
    }


def _summarize_worst_data_sets(cases: pd.DataFrame) -> dict[str, str]:
    groups = cases.groupby("protocol")
    measures = {
        "wrong among confident": pd.Series(
            {name: _compute_confident_error(rows) for name, rows in groups}
        ),
        "no-shift gap": groups["gap"].mean(),
    }
    return {
        f"{name}, worst data set": (
            f"{_format_number(values.max())} ({values.idxmax()})" if values.notna().any() else ""
        )
        for name, values in measures.items()
    }


def _average_data_sets(cases: pd.DataFrame, column: str) -> float:
    return float(cases.groupby("protocol")[column].mean().mean())


def _compute_confident_error(cases: pd.DataFrame) -> float:
    return 100 * (1 - _compute_ratio(cases["confident_correct"].sum(), cases["confident"].sum()))


def _compute_ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else np.nan


def _format_number(value: float, digits: int = 1) -> str:
    return "" if np.isnan(value) else f"{value:z.{digits}f}"


def _format_count(count: float, total: float) -> str:
    return f"{count:.0f} of {total:.0f}" if total else ""
