"""`cache` shows the store and frees its space."""

import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.projects import case, project


@pytest.fixture
def store(repo, server):
    """Six answers: two of today, two of three days ago, and two that have expired."""
    repo.commit(project(server, [case("a"), case("b")]))
    server.script = lambda call: call.system + "x" * 100_000
    repo.run()
    path = repo.path / ".evalsieve/store.sqlite"
    execute(
        path,
        "UPDATE answers SET created = created - 86400 * (CASE rowid % 3 WHEN 1 THEN 3 WHEN 2 THEN 9 ELSE 0 END)",
    )
    return path


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def answers(ran):
    return re.search(r"^answers(.*)", ran.out, re.MULTILINE)[1].split()


def test_each_way_to_prune_removes_its_part_and_frees_the_space(repo, store):
    assert answers(repo.cli("cache")) == ["6", "2", "9d", "0m"]
    for options, left in [(["--prune"], 4), (["--older-than", "2d"], 2), (["--all"], 0)]:
        assert answers(repo.cli("cache", *options))[0] == str(left)
        assert sum(file.stat().st_size for file in store.parent.glob("store*")) < (left + 1) * 100_000
    assert repo.run().result["calls"]["made"] == 6


def test_damaged_stores(repo, store):
    store.write_bytes(b"Not a database" * 100)
    assert "cache --all" in repo.cli("cache").err
    repo.run()
    assert "1 damaged file set aside" in repo.cli("cache").out
    assert answers(repo.cli("cache", "--prune"))[0] == "6"
    assert not list(store.parent.glob("*damaged*"))
    store.write_bytes(b"Not a database" * 100)
    assert (repo.cli("cache", "--all").code, store.exists()) == (0, False)


def test_a_newer_store_is_left_untouched(repo, store):
    execute(store, "PRAGMA user_version = 2")
    before = store.read_bytes()
    ran = repo.cli("cache", "--all")
    assert (ran.code, "newer evalsieve" in ran.err, store.read_bytes() == before) == (2, True, True)


def test_no_store_is_made_by_looking_and_a_bad_age_is_refused(repo, server):
    repo.commit(project(server, [case("a")]))
    assert "Nothing is stored" in repo.cli("cache", "--all").out
    assert not (repo.path / ".evalsieve").exists()
    assert "3d, 12h" in repo.cli("cache", "--older-than", "soon").err
