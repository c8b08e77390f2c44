"""The record of a decision: fingerprints of its inputs, and the question that was put to them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rankopt.instances import Instance
from rankopt.instances.readers import addresses
from rankopt.models import Ranking
from rankopt.selecting.question import Question

#: All that a method can see of the votes. A later field must count only where it is given, or old records would fail.
FIELDS = """judges items starts item score position first second margin judge home count vote_weight judge_weight time
    owner categories covariates scale unlisted kind sense""".split()  # noqa: SIM905
TABLES = ("item_table", "judge_table")


def record_of(
    source: Instance | Ranking, question: Question, inputs: Mapping[str, Any], reading: Mapping[str, Any]
) -> dict[str, Any]:
    """``inputs`` are from :func:`file_fingerprints`. A query may hold names, and is left out."""
    asked = asdict(question)
    return {
        "version": version("rankopt"),
        "inputs": inputs,
        "votes_sha256": fingerprint(source),
        "reading": {name: True if name in TABLES else value for name, value in reading.items() if name != "query"},
        "seed": asked.pop("seed"),
        "options": asked,
    }


def file_fingerprints(**sources: object) -> dict[str, dict[str, str]]:
    """By role, for those of the sources that are files."""
    return {role: found for role, each in sources.items() if (found := file_fingerprint(each)) is not None}


def file_fingerprint(source: object) -> dict[str, str] | None:
    if not isinstance(source, str | PathLike) or addresses.is_url(source) or not Path(source).is_file():
        return None
    with open(source, "rb") as file:
        return {"file": Path(source).name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def fingerprint(source: Instance | Ranking) -> str:
    """The SHA-256 of the votes as they were read. It stays the same when their file is merely saved anew."""
    digest = hashlib.sha256()
    if isinstance(source, Ranking):
        table = source.to_frame().filter(regex="^(item|rank|score|rank_low|rank_high|expected_rank|lottery_.*)$")
        parts = {str(name): pd.Index(cells) if name == "item" else cells for name, cells in table.items()}
        parts["scale"] = pd.Series(source.scale or (), dtype=float)
    else:
        parts = {name: value for name in FIELDS if (value := getattr(source, name, None)) is not None}
    for name, value in parts.items():
        if isinstance(value, pd.Index | str):
            content = json.dumps(list(map(str, value))).encode()
        else:
            content = (
                np.ascontiguousarray(value.toarray() if isinstance(value, csr_array) else value, dtype="<f8") + 0.0
            ).tobytes()
        digest.update(f"{name} {len(content)} ".encode() + content)
    return digest.hexdigest()
