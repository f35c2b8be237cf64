"""The corpus: its bound, its file, and its way through a history and a merge."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from reports.corpus import CORPUS, FOUND, MOST_ENTRIES, Corpus, Entry
from reports.history import History
from reports.merge import merge_runs
from reports.run import Shard
from tests.reports.sample_runs import INDUCTOR, JIT, run_with, saved


def entry(number, *signals, target=JIT):
    return Entry(target=target, signals=list(signals or [f"signal {number}"]), sketch={"number": number})


def corpus_of(*entries):
    corpus = Corpus()
    for each in entries:
        corpus.add(each)
    return corpus


def numbers(corpus):
    return sorted(each.sketch["number"] for each in corpus.entries())


def stored_in(path):
    with History(path) as history:
        history.fill(corpus := Corpus())
    return corpus


def test_an_entry_needs_a_signal_that_its_target_lacks():
    corpus = corpus_of(entry(1, "a", "b"), entry(2, "b"), entry(3, "b", "c"), entry(4, "b", target=INDUCTOR))
    assert numbers(corpus) == [1, 3, 4]


def test_a_full_corpus_drops_what_is_worth_least_and_keeps_what_found_a_bug():
    corpus = corpus_of(entry(-1, FOUND + "bug"), *map(entry, range(2 * MOST_ENTRIES)))
    assert numbers(corpus) == [-1, *range(MOST_ENTRIES + 1, 2 * MOST_ENTRIES)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"format": 1, "target"', "not valid JSON"),
        (b"\xff\xfe\x00", "not valid JSON"),
        (b"[" * 40_000, "not valid JSON"),
        (b" " * 60_000 + b"1", "longer than"),
        (entry(9).line().replace('"format": 1', '"format": 2').encode(), "newer"),
        (json.dumps({"format": 1, "target": JIT, "signals": [], "sketch": {}}).encode(), "signals"),
    ],
    ids=["cut short", "not text", "nested", "long", "newer", "no signal"],
)
def test_a_damaged_entry_is_skipped_with_a_note(tmp_path, line, cause):
    (tmp_path / CORPUS).write_bytes(b"\n".join([entry(1).line().encode(), line, entry(2).line().encode()]))
    corpus = Corpus()
    corpus.load(tmp_path)
    (note,) = corpus.notes
    assert numbers(corpus) == [1, 2]
    assert "entry 2" in note
    assert cause in note


def test_a_file_that_an_editor_has_saved_reads_the_same(tmp_path):
    (tmp_path / CORPUS).write_text(f"{entry(1).line()}\n\n{entry(2).line()}", "utf-8-sig", newline="\r\n")
    corpus = Corpus()
    corpus.load(tmp_path)
    assert (numbers(corpus), corpus.notes) == ([1, 2], [])


def test_shards_that_share_a_history_keep_each_others_entries(tmp_path):
    for corpus in (corpus_of(entry(1), entry(2)), corpus_of(entry(1), entry(3))):
        with History(tmp_path / "history") as history:
            history.keep(corpus)
    assert numbers(stored_in(tmp_path / "history")) == [1, 2, 3]


def test_a_damaged_row_does_not_cost_the_history(tmp_path):
    with History(tmp_path / "history") as history:
        history.keep(corpus_of(entry(1), entry(2)))
    with closing(sqlite3.connect(tmp_path / "history", isolation_level=None)) as database:
        database.execute("UPDATE corpus SET entry = x'ff00' WHERE rowid = 1")
    corpus = stored_in(tmp_path / "history")
    assert (numbers(corpus), len(corpus.notes)) == ([2], 1)


def test_a_merge_joins_the_corpora_and_a_released_history_takes_them(tmp_path):
    history = Path(shutil.copy(Path(__file__).parents[1] / "formats" / "1" / "history.sqlite", tmp_path))
    folders = [saved(tmp_path / str(index), run_with(shard=Shard(index=index, count=2))) for index in (1, 2)]
    for number, folder in enumerate(folders, 1):
        corpus_of(entry(0), entry(number)).save(folder)
    merge_runs(folders, tmp_path / "merged", history)
    merged = Corpus()
    merged.load(tmp_path / "merged")
    assert numbers(merged) == numbers(stored_in(history)) == [0, 1, 2]
    with History(history) as opened:
        assert len(opened.remembered()) == 1
