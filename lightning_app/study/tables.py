"""A study's tables: means over seeds by method, transfer and class, with paired tests."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy.stats import wilcoxon

from faultshift.core.atomic import write_text
from faultshift.study.results import StudyResults
from faultshift.study.robustness import ROBUSTNESS_NOTE, create_robustness_tables
from faultshift.study.selection import create_selection_tables, write_selections
from faultshift.study.spec import TRIAL_KEYS, Study
from faultshift.study.table_formats import Table, escape_markdown

_ROW_KEYS = ["method", "variant"]
_CLASS_METRICS = {"f1/": "the F1 of each class", "recall/": "the recall in each event"}
_NOTE = (
    "Scores are in percent, unless named otherwise: the mean ± the standard deviation over "
    "seeds. † marks a development transfer, on which designs were tuned. "
    "p is from a two-sided Wilcoxon test against the best "
    "baseline, paired by transfer and seed. Leakage is the percentage of test windows that have "
    "samples in common with a training window of any stage."
)


def write_tables(results: StudyResults, directory: Path) -> str:
    """Write ``tables.md`` and ``tables.tex`` to ``directory``, and return the summaries as text."""
    study, scores = results.study, results.scores
    robustness_tables = create_robustness_tables(study, scores) if study.compositions else []
    summaries = [*_create_summary_tables(study, scores), *create_selection_tables(study, scores)]
    tables = [
        *robustness_tables,
        *summaries,
        *_create_transfer_tables(study, scores),
        *_create_class_tables(scores),
    ]
    if results.failures:
        failures = pd.DataFrame(results.failures)[[*TRIAL_KEYS[1:], "error"]]
        tables.insert(0, Table("Failed runs, which no mean includes", failures))
    blocks = [
        f"# {escape_markdown(study.name)}",
        f"Data: {escape_markdown(study.data)}. {_NOTE}",
        *([ROBUSTNESS_NOTE] if robustness_tables else []),
        *(table.to_markdown() for table in tables),
    ]
    write_text(directory / "tables.md", "\n\n".join(blocks) + "\n")
    captioned = [Table(f"{table.title}. Data: {study.data}.", table.body) for table in tables]
    write_text(directory / "tables.tex", "\n\n".join(map(Table.to_latex, captioned)) + "\n")
    write_selections(study, scores, directory / "selection.csv")
    printed = robustness_tables[:1] or summaries
    return "\n\n".join([f"Data: {study.data}", *map(Table.to_text, printed)])


def _create_summary_tables(study: Study, scores: pd.DataFrame) -> Iterator[Table]:
    if study.pool_variants:
        scores = scores.assign(variant=pd.Categorical([""] * len(scores)))
    for protocol, rows in scores.groupby("protocol"):
        columns = {}
        for task, task_rows in rows.groupby("task"):
            for metric in study.metrics:
                if len(metric_rows := task_rows[task_rows["metric"] == metric]):
                    columns[f"{task} {metric}"] = _summarize_seeds(metric_rows)
            primary = task_rows[task_rows["metric"] == study.metrics[0]]
            columns[f"{task} p"] = _compute_p_values(study, primary)
            published = {name: spec.published.get(task, "") for name, spec in study.methods.items()}
            methods = primary.groupby(_ROW_KEYS)["method"].first().astype(str)
            columns[f"{task} in the paper"] = methods.map(published)
        runs = rows[rows["metric"] == "leakage"].groupby(_ROW_KEYS)  # one such row for each run
        columns["leakage"] = runs["value"].mean().map("{:.1f}".format)
        # Only format 1 records have this metric.
        rollbacks = rows[rows["metric"] == "fell_back"].groupby(_ROW_KEYS)["value"]
        columns["fell back"] = rollbacks.mean().map("{:.0f}".format)
        columns["seconds"] = runs["seconds"].mean().map("{:.1f}".format)
        columns["runs"] = runs.size().astype(str)
        yield _create_table(f"Protocol {protocol}: the mean over transfers", columns)


def _create_transfer_tables(study: Study, scores: pd.DataFrame) -> Iterator[Table]:
    selected = scores[scores["metric"].isin(study.metrics)]
    for (protocol, task, metric), rows in selected.groupby(["protocol", "task", "metric"]):
        columns = {name: _summarize_seeds(group) for name, group in rows.groupby("transfer")}
        columns["mean"] = _summarize_seeds(rows)
        yield _create_table(f"Protocol {protocol}: {task}, {metric}", columns)


def _create_class_tables(scores: pd.DataFrame) -> Iterator[Table]:
    for prefix, description in _CLASS_METRICS.items():
        selected = scores[scores["metric"].str.startswith(prefix)]
        for (protocol, task), rows in selected.groupby(["protocol", "task"]):
            columns = {
                metric.removeprefix(prefix): _summarize_seeds(group)
                for metric, group in rows.groupby("metric")
            }
            yield _create_table(f"Protocol {protocol}: {task}, {description}", columns)


def _create_table(title: str, columns: dict[str, pd.Series]) -> Table:
    """Join ``columns`` on their method and variant, and drop those that are blank."""
    body = pd.DataFrame({name: column for name, column in columns.items() if len(column)})
    body = body.sort_index().reset_index(allow_duplicates=True).astype(object).fillna("")
    return Table(title, body.loc[:, (body != "").any()])


def _summarize_seeds(rows: pd.DataFrame) -> pd.Series:
    """Return, by method and variant, the mean ± deviation over seeds of the mean over transfers."""
    seed_means = rows.groupby([*_ROW_KEYS, "seed"])["value"].mean()
    return seed_means.groupby(_ROW_KEYS).apply(_format_mean)


def _format_mean(values: pd.Series) -> str:
    return f"{values.mean():.2f}" + (f" ± {values.std():.2f}" if len(values) > 1 else "")


def _compute_p_values(study: Study, rows: pd.DataFrame) -> pd.Series:
    """Return, by method and variant, the p-value against the best baseline of that variant."""
    runs = rows.pivot_table("value", ["transfer", "seed"], _ROW_KEYS)
    baseline_names = [name for name, method in study.methods.items() if method.baseline]
    p_values = pd.Series("", runs.columns)
    for key in runs:
        baselines = [other for other in runs if other[0] in baseline_names and other[1] == key[1]]
        if baselines:
            best = max(baselines, key=lambda baseline: runs[baseline].mean())
            differences = (runs[key] - runs[best]).dropna()
            if key == best:
                p_values[key] = "best baseline"
            elif len(differences) > 1:
                p_values[key] = f"{wilcoxon(differences).pvalue if differences.any() else 1:.2g}"
    return p_values
