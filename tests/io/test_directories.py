from pathlib import Path

import pytest

from faultshift.io.directories import list_files, sort_by_time


def create_files(names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    return list(map(Path, names))


def test_every_entry_of_a_directory_is_listed_or_named_as_skipped():
    recordings = create_files(["d/2004.02.12.10.32.39", "d/a.lvm", "d/b/c.CSV.gz", "d/run"])
    create_files(["d/.git/x.csv", "d/README", "d/manifest.csv", "d/pump.dxd", "d/~$a.xlsx"])
    files, messages = list_files(Path("d"))
    assert files == recordings
    skipped = [Path(message.split()[0]).name for message in messages]
    assert skipped == [".git", "README", "manifest.csv", "pump.dxd", "~$a.xlsx"]


@pytest.mark.parametrize(
    "names",
    [
        ["z/2004.02.12.10.32.39", "b_20040212T110000.wav", "a 2004-02-13.wav"],
        [
            "M01_Feb_2019_001.h5",
            "M01_Aug_2019_000.h5",
            "M01_Aug_2019_001.h5",
            "M01_Feb_2020_000.h5",
        ],
        ["b_1710403200.wav", "a_1710403260000.wav"],
        ["run2.wav", "run10.wav"],
    ],
)
def test_files_are_sorted_by_the_times_in_their_names(names):
    files = create_files(names)
    assert sort_by_time(files[::-1]) == files


def test_tables_are_sorted_by_their_first_timestamps():
    for name, month in (("october.csv", 10), ("november.csv", 11)):
        Path(name).write_text(f"time,x\n2024-{month}-01 08:00,1\n2024-{month}-01 08:01,2\n")
    assert [file.stem for file in sort_by_time([*Path().iterdir()])] == ["october", "november"]
