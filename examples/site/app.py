"""A photo contest whose ranking follows the votes.

    flask --app "examples/site/app:create_app('contest.db')" run

The database is the record. The LiveRanking is filled from it at start, and told of each change after it is committed.
There is no login: a real site takes the judge from its session, and guards its forms.
"""

import sqlite3
from threading import Lock

from flask import Flask, abort, redirect, render_template, request

import rankopt
from rankopt.errors import InputError

SCHEMA = """
CREATE TABLE IF NOT EXISTS votes (
    judge TEXT NOT NULL,
    item TEXT NOT NULL,
    score INTEGER NOT NULL CHECK (score BETWEEN 1 AND 5),
    PRIMARY KEY (judge, item)
)
"""
PAGE_SIZE = 20


def create_app(path: str) -> Flask:
    database = sqlite3.connect(path, check_same_thread=False)
    database.execute(SCHEMA)
    # Control judges hold back a photo with few votes. The deviation term lets a visitor's only vote count.
    live = rankopt.LiveRanking(scale=(1, 5), control_judges=2, deviation=1)
    live.update(database.execute("SELECT judge, item, score FROM votes"))
    writing = Lock()  # so that the database and the ranking see the changes in one order
    app = Flask(__name__)

    def field(name: str) -> str:
        return request.form[name].strip() or abort(400, f"The {name} is blank.")

    @app.post("/votes")
    def vote():
        judge, item, score = field("judge"), field("item"), request.form.get("score", type=int)
        if score not in range(1, 6):
            abort(400, "The score is a whole number from 1 to 5.")
        with writing:
            with database:
                database.execute("INSERT OR REPLACE INTO votes VALUES (?, ?, ?)", (judge, item, score))
            live.vote(judge, item, score)
        return redirect("/", 303)

    @app.post("/withdrawals")
    def withdraw():
        judge, item = field("judge"), field("item")
        with writing:
            with database:
                found = database.execute("DELETE FROM votes WHERE judge = ? AND item = ?", (judge, item)).rowcount
            if not found:
                abort(404, "There is no such vote.")
            live.withdraw(judge, item)
        return redirect("/", 303)

    @app.get("/")
    def ranking_page():
        number = request.args.get("page", 1, type=int)
        rows = live.page(number, PAGE_SIZE).dropna().to_dict("records")
        return render_template("ranking.html", rows=rows, number=number, is_full=len(rows) == PAGE_SIZE)

    @app.get("/ranking.json")
    def ranking_json():
        page = live.page(request.args.get("page", 1, type=int), PAGE_SIZE, request.args.get("method"))
        return page.dropna().to_dict("records")

    @app.errorhandler(InputError)
    def bad_request(error: InputError):
        return {"error": str(error)}, 400

    return app
