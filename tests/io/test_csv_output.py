from pathlib import Path

import pandas as pd

from faultshift.io.csv_output import read_escaped_csv, write_csv


def test_formulas_are_escaped_and_read_back_unchanged():
    table = pd.DataFrame({"label": ["=1+1", "@x", "-4.5", "März", "'quoted", "NA"]})
    write_csv(table, Path("t.csv"))
    assert Path("t.csv").read_text("utf-8").split()[1:5] == ["'=1+1", "'@x", "-4.5", "März"]
    assert read_escaped_csv(Path("t.csv"))["label"].tolist() == table["label"].tolist()
