"""Files are replaced whole or not at all, one at a time and as a set."""

import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

import bayesdr as bdr
from bayesdr._util.writing import replacing, replacing_set

STOPPED = """
import os, sys
from pathlib import Path
from bayesdr._util.writing import replacing, replacing_set

folder, number, when = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
if when == "moving":
    move = Path.replace
    def stopped(self, target):
        if Path(target).parent == folder:
            os.kill(os.getpid(), number)
        return move(self, target)
    Path.replace = stopped
with replacing_set(folder, ["a", "b", "c"]) as draft:
    (draft / "a").write_text("new")
    with replacing(draft / "b") as partial:
        partial.write_text("new")
        if when == "writing":
            os.kill(os.getpid(), number)
"""


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("when", ["writing", "moving"])
def test_a_stopped_run_leaves_the_old_set_or_the_new(tmp_path, number, when):
    for name in "a", "b", "c", "notes":
        (tmp_path / name).write_text("old")
    old = contents(tmp_path)
    command = [sys.executable, "-c", STOPPED, tmp_path, str(int(number)), when]
    assert subprocess.run(command, capture_output=True).returncode != 0
    new = {"a": "new", "b": "new", "notes": "old"}
    assert contents(tmp_path) == (old if when == "writing" else new)


def test_a_failed_run_makes_no_folder(tmp_path):
    with pytest.raises(KeyError), replacing_set(tmp_path / "new" / "deeper", ["a"]):
        raise KeyError
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_private_file_is_private_from_the_start(tmp_path):
    path = tmp_path / "file"
    path.touch(0o644)
    with replacing(path, private=True) as partial:
        assert partial.stat().st_mode & 0o077 == 0
    assert path.stat().st_mode & 0o077 == 0


def test_a_csv_stays_text_and_legible_in_a_spreadsheet(tmp_path):
    names = ["＝1+1", "＠SUM(A1)", "＋cmd", "TGF-β"]
    path = bdr.export_table(
        pd.DataFrame({"x": 1.5}, pd.Index(names, name="gene")), tmp_path / "t.csv"
    )
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert pd.read_csv(path)["gene"].tolist() == [f"'{name}" for name in names[:3]] + names[3:]
