"""A study's results, in the form that its tables and figures read."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from faultshift.study.records import Record
from faultshift.study.spec import Study, Trial, format_trial_name


@dataclass(frozen=True)
class StudyResults:
    """The scores and run directories of a study.

    Attributes:
        study: Its specification.
        scores: ``RESULT_COLUMNS`` and ``transfer``, with the rows of ``best_of`` methods added.
            Grouping by protocol, method, variant or transfer follows the study's order.
        failures: The records of the trials that failed.
        runs: The finished trials whose run directories still exist, with those directories.
    """

    study: Study
    scores: pd.DataFrame
    failures: list[Record] = field(default_factory=list)
    runs: list[tuple[Trial, Path]] = field(default_factory=list)

    @property
    def primary_scores(self) -> pd.DataFrame:
        """The rows of ``scores`` for the study's first metric."""
        return self.scores[self.scores["metric"] == self.study.metrics[0]]

    @property
    def illustrated_runs(self) -> list[tuple[Trial, Path]]:
        """The ``runs`` of the first protocol, transfer, variant and seed."""
        return [(trial, directory) for trial, directory in self.runs if trial.is_illustrated]


def collect_results(
    study: Study, table: pd.DataFrame, records: list[Record], directory: Path
) -> StudyResults:
    """Return the results of ``study``.

    Args:
        study: Its specification.
        table: The result of ``tabulate_records``.
        records: The result of ``load_records``.
        directory: The study's directory.
    """
    run_directories = {
        format_trial_name(record): directory / record["folder"]
        for record in records
        if record["is_current"] and "folder" in record
    }
    runs = [
        (trial, run_directories[trial.name])
        for trial in study.create_trials(int(table["seed"].max()) + 1)
        if trial.name in run_directories and run_directories[trial.name].exists()
    ]
    runs.sort(key=lambda run: list(study.methods).index(run[0].method))
    failures = [record for record in records if "error" in record]
    return StudyResults(study, _order_groups(study, _add_best_of(study, table)), failures, runs)


def _add_best_of(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """Copy the rows of the best member of each ``best_of`` method, in each protocol."""
    derived_names = [name for name, method in study.methods.items() if method.best_of]
    tables = [table[~table["method"].isin(derived_names)]]
    primary = table[(table["metric"] == study.metrics[0]) & (table["task"] == "health")]
    for name, method in study.methods.items():
        for protocol, rows in primary[primary["method"].isin(method.best_of)].groupby("protocol"):
            values = rows.pivot_table("value", ["source", "target", "variant", "seed"], "method")
            if set(values) == set(method.best_of) and len(values := values.dropna()):
                is_best = table["method"] == values.mean().idxmax()
                tables.append(table[is_best & (table["protocol"] == protocol)].assign(method=name))
    return pd.concat(tables, ignore_index=True)


def _order_groups(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    transfer_names = {
        (item.source, item.target): f"{item.source}→{item.target}{'†' * item.development}"
        for item in study.transfers
    }
    pairs = zip(table["source"], table["target"], strict=True)
    table = table.assign(transfer=[transfer_names.get(pair, "→".join(pair)) for pair in pairs])
    method_variants = [name for method in study.methods.values() for name in method.variants or ()]
    orders = {
        "protocol": [*study.protocols],
        "method": [*study.methods],
        "variant": [*study.variants, *method_variants],
        "transfer": [*transfer_names.values()],
    }
    for column, order in orders.items():
        table[column] = pd.Categorical(table[column], [*dict.fromkeys([*order, *table[column]])])
    return table
