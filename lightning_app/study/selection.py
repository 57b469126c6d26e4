"""Model selection without target labels, and its regret against selection with them.

A *case* is one protocol, transfer, seed and shared variant. Its *candidates* are the methods, each
with any variants of its own. The trials record the criteria as the metrics ``selection/NAME``.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from faultshift.io.csv_output import write_csv
from faultshift.study.spec import Study
from faultshift.study.table_formats import Table

_PREFIX = "selection/"
_ALL_METHODS = "all methods"
_CASE_KEYS = ["protocol", "transfer", "condition", "seed"]
_TIE_DECIMALS = 9


def select_models(study: Study, scores: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each candidate set, case and criterion, or none without ``selection``.

    The set ``among`` is all methods, or the variants of one. ``selected`` names the candidates with
    the highest criterion, and ``score`` is their mean in the study's first metric, which is the
    expected value of a random tie-break. ``regret`` is the best candidate's score minus ``score``.
    """
    rows = []
    for among, candidates in _iterate_candidate_sets(study, scores):
        for keys, case in candidates.groupby(_CASE_KEYS):
            if len(case) < 2:
                continue
            case = case.set_index("candidate")
            target_scores = case[study.metrics[0]]
            criteria = case.filter(regex=f"^{_PREFIX}").round(_TIE_DECIMALS).assign(random=0)
            for name, values in criteria.assign(target_labels=target_scores).items():
                selected = target_scores[values == values.max()]
                score = selected.mean()
                choice = [name.removeprefix(_PREFIX), "; ".join(selected.index), score]
                rows.append([among, *keys, *choice, (target_scores.max() - selected).mean()])
    return pd.DataFrame(
        rows, columns=["among", *_CASE_KEYS, "criterion", "selected", "score", "regret"]
    )


def write_selections(study: Study, scores: pd.DataFrame, path: Path) -> None:
    """Write the result of ``select_models`` to the CSV file ``path``, unless it is empty."""
    if len(selections := select_models(study, scores)):
        write_csv(selections, path)


def create_selection_tables(study: Study, scores: pd.DataFrame) -> Iterator[Table]:
    """Yield, for each candidate set, each criterion's mean regret by protocol and overall."""
    for among, rows in select_models(study, scores).groupby("among", sort=False):
        by_criterion = rows.groupby("criterion", sort=False)
        body = by_criterion["score"].mean().to_frame(study.metrics[0])
        for protocol, protocol_rows in rows.groupby("protocol", sort=False):
            body[f"regret, {protocol}"] = protocol_rows.groupby("criterion")["regret"].mean()
        body["mean regret"] = by_criterion["regret"].mean()
        body["max regret"] = by_criterion["regret"].max()
        body = body.map("{:.2f}".format).assign(cases=by_criterion.size().astype(str))
        title = f"Model selection among {among}: regret against selection by target labels"
        yield Table(title, body.reset_index())


def _iterate_candidate_sets(
    study: Study, scores: pd.DataFrame
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each set's name, and a table of its trials with a column for each metric."""
    # `best_of` is itself a choice by target labels, and an earlier version is no candidate.
    methods = [name for name, method in study.methods.items() if not method.best_of]
    rows = scores[(scores["task"] == "health") & scores["method"].isin(methods)]
    is_criterion = rows["metric"].str.startswith(_PREFIX)
    is_primary = rows["metric"] == study.metrics[0]
    if not (is_criterion.any() and is_primary.any()):
        return
    keys = ["protocol", "transfer", "seed", "method", "variant"]
    trials = rows[is_criterion | is_primary].pivot_table("value", keys, "metric")
    trials = trials.dropna().reset_index().astype({"method": str, "variant": str})
    tuned_methods = [name for name in methods if study.methods[name].variants]
    is_tuned = trials["method"].isin(tuned_methods)
    trials["condition"] = trials["variant"].mask(is_tuned, "")
    trials["candidate"] = (
        trials["method"] + " " + trials["variant"].where(is_tuned, "")
    ).str.strip()
    yield _ALL_METHODS, trials
    for name in tuned_methods:
        yield f"the variants of {name}", trials[trials["method"] == name]
