import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness.triage.past import past_of
from oracles.case_file import case_text
from oracles.errors import InputError
from reports.history import History
from tests.reports.sample_runs import CASE, EAGER, JIT, REPRODUCER, files_of, finding, night, replayed, run_with


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.db"


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


def test_findings_are_remembered_with_their_last_status_on_each_target(path):
    night(path, finding())
    night(path, replayed(0, 1))
    night(path, finding(target=EAGER))
    with History(path) as history:
        [(found, case, reproducer, _)] = history.remembered()
    assert {name: seen.status for name, seen in found.by_target.items()} == {JIT: "fixed", EAGER: "new"}
    assert found.targets == [EAGER, JIT]
    assert (case_text(case), reproducer) == (case_text(CASE), REPRODUCER)


def test_recording_twice_counts_once(path):
    run = night(path, finding())
    with History(path) as history:
        history.record(run, files_of(run))
        past = past_of(run_with(), history)
    assert past.nights == [run.as_night()]
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM sightings").fetchone() == (1,)


def test_the_rows_that_are_read_do_not_grow_with_the_nights(path):
    def rows_read():
        rows = []
        with History(path) as history:
            history._database.row_factory = lambda *row: rows.append(sqlite3.Row(*row)) or rows[-1]
            history.remembered()
            assert past_of(run_with(), history).standing("take-1", JIT).state == "open"
        return sum("status" in row.keys() for row in rows)  # noqa: SIM118

    counts = []
    for _ in range(2):
        for _ in range(25):
            night(path, finding())
        counts.append(rows_read())
    assert counts[0] == counts[1]


def test_writers_that_share_a_new_file_lose_nothing(path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: night(path, finding(f"bug-{number}")), range(12)))
    with History(path) as history:
        assert len(history.remembered()) == 12


def test_a_writer_that_dies_in_a_transaction_leaves_the_earlier_nights(path):
    night(path, finding())
    # The small cache makes SQLite write to the file itself before the commit.
    script = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE findings SET reproducer = zeroblob(1000000)")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script, path], check=True)
    assert path.with_name("history.db-journal").exists()
    with History(path) as history:
        assert [files.reproducer for files in history.remembered()] == [REPRODUCER]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_text("some notes\n" * 50), "not a database"),
        (lambda path: path.write_text("x"), "history"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "malformed"),
        (lambda path: execute(path, "PRAGMA application_id = 0"), "not a tensorparity history"),
        (lambda path: execute(path, "PRAGMA user_version = 4"), "format: 4 is newer"),
        (lambda path: execute(path, "DROP TABLE sightings"), "no such table"),
        (lambda path: execute(path, "UPDATE findings SET finding = '{'"), "not valid JSON"),
        (lambda path: execute(path, "UPDATE findings SET case_file = '{}'"), "case of take-1: format"),
        (lambda path: execute(path, "UPDATE sightings SET status = 'odd'"), "status"),
    ],
)
def test_a_bad_file_is_refused_and_left_alone(path, damage, message):
    night(path, finding())
    damage(path)
    content = path.read_bytes()
    with pytest.raises(InputError, match=rf"history\.db: .*{message}"), History(path) as history:
        history.remembered()
    assert path.read_bytes() == content


def test_a_folder_is_no_history(tmp_path):
    with pytest.raises(InputError, match="cannot be used as a history"):
        History(tmp_path)
