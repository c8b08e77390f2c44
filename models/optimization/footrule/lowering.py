"""Rules as rows over placements. Column i·n + p is 1 if item i has p items before it."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, kron

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.models.rules.rule import RuleRows, Scope
from rankopt.models.rules.rule_set import RuleSet
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.programs.program import Program


def assignment_program(cost: Floats, rules: RuleSet) -> tuple[Program, Codes]:
    """The integer program, and for each of its rows the number of its rule or lock, or -1."""
    size, (rows, helpers, owner) = len(cost), rule_rows(rules)
    each, items = np.ones((1, size)), eye_array(size)
    one_each = [Rows.of(csr_array(kron(items, each)), 1, 1), Rows.of(csr_array(kron(each, items)), 1, 1)]
    variables = Variables.joined([Variables.of(size**2, 0, 1, is_integer=True), helpers])
    program = Program(
        variables, Rows.stacked([rows, *one_each], len(variables)), np.pad(cost.ravel(), (0, len(helpers)))
    )
    return program, np.pad(owner, (0, 2 * size), constant_values=-1)


def rule_rows(rules: RuleSet) -> tuple[Rows, Variables, Codes]:
    """The rows of all rules and locks, their helpers, and each row's owner."""
    own, owner = rules.all_rows(rules.rank_gaps)
    rows, helpers = placement_rows(own, rules.scope)
    return rows, helpers, np.pad(owner, (0, len(rows) - len(owner)), constant_values=-1)


def placement_rows(rows: RuleRows, scope: Scope) -> tuple[Rows, Variables]:
    """Stacked rows, with each quantity written in placements, and their helpers.

    A precedence is no sum of placements, so each gets a binary helper, and a row of its own after the others.
    """
    size, rank = scope.size, np.arange(1.0, scope.size + 1)
    matrix = csr_array((len(rows), size**2))
    for block, by_place in ((rows.rank, rank), (rows.score, scope.total - rank), (rows.net_wins, size + 1 - 2 * rank)):
        if block is not None:
            matrix = csr_array(matrix + kron(block, by_place[np.newaxis], format="csr"))
    if rows.in_top is not None:
        matrix = csr_array(matrix + _above_lines(rows.in_top, size))
    before = csr_array((len(rows), size**2)) if rows.before is None else rows.before
    pairs = np.unique(before.indices)
    assert rows.helper is not None
    own = Rows(csr_array(hstack([matrix, rows.helper, before[:, pairs]], format="csr")), rows.low, rows.high)
    links = precedence_rows(*np.divmod(pairs, size), size)
    between = csr_array((len(pairs), len(rows.helpers)))
    links = replace(links, matrix=csr_array(hstack([links.matrix[:, : size**2], between, links.matrix[:, size**2 :]])))
    helpers = Variables.joined([rows.helpers, Variables.of(len(pairs), 0, 1, is_integer=True)])
    return Rows.stacked([own, links], size**2 + len(helpers)), helpers


def precedence_rows(first: Codes, second: Codes, size: int) -> Rows:
    """Over the placements and then a binary b for each pair: 1 − n ≤ rank[second] − rank[first] − n·b ≤ −1."""
    items = eye_array(size, format="csr")
    lead = kron(items[second] - items[first], np.arange(1.0, size + 1)[np.newaxis], format="csr")
    matrix = csr_array(hstack([lead, -size * eye_array(len(first))], format="csr"))
    return Rows.of(matrix, 1 - size, np.where(first == second, 0, -1))


def _above_lines(in_top: Sparse, size: int) -> Sparse:
    """Being in the top k is standing at one of the first k places."""
    entries = in_top.tocoo()
    top, item = entries.col // size + 1, entries.col % size
    place = np.arange(top.sum()) - np.repeat(np.cumsum(top) - top, top)
    at = np.repeat(entries.row, top), np.repeat(item, top) * size + place
    return csr_array((np.repeat(entries.data, top), at), shape=in_top.shape)
