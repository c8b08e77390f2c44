import logging
import os
import shlex
import uuid
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa

from rankopt.cli import main

VOTES = pd.DataFrame({"judge": list("aaabbccdd"), "item": list("ABCADBDCD"), "score": [9, 6, 5, 5, 1, 8, 7, 3, 4]})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    VOTES.to_csv("v.csv", index=False)
    VOTES.to_sql("votes", sa.create_engine("sqlite:///site.db", poolclass=sa.NullPool), index=False)

    def run(line, code=0):
        assert main(shlex.split(line)) == code
        return capsys.readouterr()

    return run


@pytest.mark.parametrize("command", ["rank {}", "compare {}", "explain {} B", "judges {}", "diagnose {}"])
def test_a_database_gives_what_a_file_does(run, command):
    expected = run(command.format("v.csv")).out
    assert run(command.format("sqlite:///site.db") + " --table votes").out == expected
    assert run(command.format("sqlite:///site.db") + " --query 'SELECT * FROM votes'").out == expected


def test_export_and_report(run):
    run("export v.csv -o file.lp")
    run("export sqlite:///site.db --table votes -o database.lp")
    assert Path("database.lp").read_text() == Path("file.lp").read_text()
    query = "SELECT * FROM votes WHERE judge <> 'Zelda'"
    run(f'report sqlite:///{Path.cwd()}/site.db --query "{query}" --hide-judges -o r.html')
    page = Path("r.html").read_text()
    assert "Ranking of site.db" in page
    assert "Zelda" not in page


@pytest.mark.parametrize(
    ("command", "name"),
    [("rank --format csv", "x.db"), ("report", "x.html"), ("export", "x.lp"), ("bench --method average", "x.csv")],
)
def test_the_database_is_not_overwritten(run, command, name):
    before = Path("site.db").rename(name).read_bytes()
    assert "holds the votes" in run(f"{command} sqlite:///{name} --table votes -o ./{name}", 2).err
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "line",
    [
        "rank {}",
        "{}",
        "rank v.csv {}",
        "rank v.csv --top={}",
        "rank v.csv -o {}",
        "rank v.csv --item-table {}",
        "rank v.csv --lock-to {}",
        "rank v.csv --query {}",
        "explain v.csv {}",
        "bench {} --method average",
    ],
)
def test_a_url_in_the_wrong_place_does_not_show_its_password(run, line):
    for password in ("hunter2", "hunter2" * 20, "hunter2@ \\x"):
        assert "hunter" not in run(line.format(shlex.quote(f"nosuch://ann:{password}@127.0.0.1/db")), 2).err


def test_no_output_holds_the_password(run, caplog):
    if not (url := os.environ.get("RANKOPT_POSTGRES")):
        pytest.skip("RANKOPT_POSTGRES does not name a PostgreSQL server to test on; .ci/run starts one")
    caplog.set_level(logging.INFO, "rankopt.progress")
    engine, table = sa.create_engine(url, poolclass=sa.NullPool), f"t{uuid.uuid4().hex}"
    VOTES.to_sql(table, engine, index=False)
    try:
        lines = ["rank --format json", "report -o r.html", "bench --method average --format json -o runs.csv"]
        said = [text for line in lines for text in run(f"{line} {url} --table {table}")]
    finally:
        sa.Table(table, sa.MetaData()).drop(engine)
    runs = pd.read_csv("runs.csv")
    assert set(runs["instance"]) == {str(engine.url)}
    assert runs["correct"].all()
    for text in (*said, caplog.text, Path("r.html").read_text(), Path("runs.csv").read_text()):
        assert engine.url.password not in text
