"""The example site, served on loopback."""

import json
import runpy
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread
from urllib.parse import urlencode

import pandas as pd
import pytest
from werkzeug.serving import make_server

import rankopt

APP = Path(__file__).parents[1] / "examples" / "site" / "app.py"


@contextmanager
def serving(database):
    app = runpy.run_path(str(APP))["create_app"](str(database))
    app.root_path = str(APP.parent)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def ask(path, **form):
        with closing(HTTPConnection("127.0.0.1", server.server_port, timeout=60)) as connection:
            headers = {"Content-Type": "application/x-www-form-urlencoded"}
            connection.request("POST" if form else "GET", path, urlencode(form), headers)
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    try:
        yield ask
    finally:
        server.shutdown()


def test_the_site_ranks_what_its_database_holds_before_and_after_a_restart(tmp_path):
    votes = [{"judge": u, "item": f"photo {i}", "score": 1 + (u * i + i) % 5} for u in range(6) for i in range(u, 8)]
    with serving(tmp_path / "site.db") as ask:
        assert "No votes here yet" in ask("/")[1]
        with ThreadPoolExecutor(4) as visitors:
            assert {status for status, _ in visitors.map(lambda vote: ask("/votes", **vote), votes)} == {303}
        assert ask("/withdrawals", judge=0, item="photo 3")[0] == 303
        assert ask("/votes", judge="passer-by", item="gone", score=5)[0] == 303
        assert "gone" in ask("/")[1]
        assert ask("/withdrawals", judge="passer-by", item="gone")[0] == 303
        shown = json.loads(ask("/ranking.json")[1])
    with serving(tmp_path / "site.db") as ask:
        restarted = json.loads(ask("/ranking.json")[1])
    with closing(sqlite3.connect(tmp_path / "site.db")) as database:
        record = pd.read_sql("SELECT * FROM votes", database)
    assert len(record) == len(votes) - 1
    fresh = rankopt.rank(
        rankopt.Ratings.from_frame(record, scale=(1, 5)), control_judges=2, deviation=1
    ).scores.to_dict()
    for rows in (shown, restarted):
        assert {row["item"]: row["score"] for row in rows} == pytest.approx(fresh, abs=1e-9)


def test_bad_requests_are_refused_and_names_stay_text(tmp_path):
    with serving(tmp_path / "site.db") as ask:
        assert ask("/votes", judge="a", item="x", score=6)[0] == 400
        assert ask("/votes", judge=" ", item="x", score=3)[0] == 400
        assert ask("/withdrawals", judge="a", item="x")[0] == 404
        assert ask("/?page=0")[0] == 400
        assert ask("/votes", judge="a", item="<b>'); --", score=3)[0] == 303
        assert "&lt;b&gt;&#39;); --" in ask("/")[1]
