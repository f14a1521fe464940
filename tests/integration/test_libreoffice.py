"""A workbook as a spreadsheet program reads it."""

import subprocess

from tests.exports.making import add_history, add_run
from tests.exports.readers import read_csv, written
from tests.support.programs import require

TITLES = ["=1+1", "@SUM(1)", "007", "1e5", "TRUE", "_x000D_", 'a,"b"\nc', "<t>&amp;</t> 😀"]
AS_SHOWN = "csv:Text - txt - csv (StarCalc):44,34,76"  # commas, quotes and UTF-8


def test_text_times_and_numbers_are_shown_as_they_were_written(db, tmp_path):
    first = add_history()
    for title in TITLES:
        add_run(title=title)
    (tmp_path / "runs.xlsx").write_bytes(written("runs", "xlsx", "Asia/Shanghai"))
    profile = f"-env:UserInstallation={tmp_path.as_uri()}/profile"
    command = [require("soffice"), profile, "--headless", "--convert-to", AS_SHOWN, "runs.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300)
    rows = read_csv((tmp_path / "runs.csv").read_bytes())
    assert [row["Title"] for row in rows] == [first.title, *TITLES]
    shown = [rows[0][name] for name in ("Asked for (Asia/Shanghai)", "Seconds", "Bytes sent")]
    assert shown == ["2026-03-10 20:00:00", "90.5", "5000000000"]
