"""Compiled Markov chains for Spearman's and Ulam's distances. Each row of ``states`` is a chain, and moves in place."""

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.compiling import compiled


@compiled
def swap_places(
    states: Codes, power: float, theta: float, moves: int, distances: Floats, rng: np.random.Generator
) -> None:
    """Metropolis on permutations, with swaps over every scale of gap. After each so many moves, note the distance."""
    size = states.shape[1]
    for chain in range(len(states)):
        image = states[chain]
        squares = 0
        for thing in range(size):
            squares += (image[thing] - thing) ** 2
        for note in range(distances.shape[1]):
            for _ in range(moves):
                one = int(rng.random() * size)
                other = one + int(np.exp(rng.random() * np.log(size)))
                if other < size:
                    moved = squares + 2 * (one - other) * (image[one] - image[other])
                    rise = moved - squares if power == 1 else np.sqrt(moved) - np.sqrt(squares)
                    if rise <= 0 or theta * rise < rng.standard_exponential():
                        image[one], image[other], squares = image[other], image[one], moved
            distances[chain, note] = squares**power


@compiled
def move_boxes(states: Codes, theta: float, moves: int, distances: Floats, rng: np.random.Generator) -> None:
    """Metropolis on shapes, with weights f² exp(θ λ₁). With l_i = λ_i + rows − i, f ∝ Π (l_i − l_j) / Π l_i!."""
    rows = states.shape[1]
    for chain in range(len(states)):
        shape = states[chain]
        for note in range(distances.shape[1]):
            for _ in range(moves):
                source, target = int(rng.random() ** 2 * rows), int(rng.random() ** 2 * rows)
                falls, rises = shape[source] + rows - 1 - source, shape[target] + rows - 1 - target
                if source == target or not falls:
                    continue
                ratio = falls / (rises + 1) * (falls - rises - 2) / (falls - rises)
                for row in range(rows):
                    if row != source and row != target:
                        own = shape[row] + rows - 1 - row
                        ratio *= (falls - 1 - own) * (rises + 1 - own) / ((falls - own) * (rises - own))
                if ratio > 0 and rng.random() < ratio**2 * np.exp(theta * ((target == 0) * 1.0 - (source == 0) * 1.0)):
                    shape[source] -= 1
                    shape[target] += 1
            distances[chain, note] = shape[1:].sum()


@compiled
def of_shapes(shapes: Codes, rng: np.random.Generator) -> Codes:
    """For each shape a permutation drawn evenly: two random tableaux, and Robinson-Schensted run backward."""
    size = shapes[0].sum()
    images = np.empty((len(shapes), size), dtype=np.int64)
    for sample in range(len(shapes)):
        shape, tableau = shapes[sample].copy(), np.empty((shapes.shape[1], shapes[sample, 0]), dtype=np.int64)
        for value in range(size - 1, -1, -1):
            row = _corner(shape, value + 1, rng)
            shape[row] -= 1
            tableau[row, shape[row]] = value
        shape = shapes[sample].copy()
        for place in range(size - 1, -1, -1):
            row = _corner(shape, place + 1, rng)
            shape[row] -= 1
            value = tableau[row, shape[row]]
            for above in range(row - 1, -1, -1):
                column = shape[above] - 1
                while tableau[above, column] > value:
                    column -= 1
                tableau[above, column], value = value, tableau[above, column]
            images[sample, place] = value
    return images


@compiled
def _corner(shape: Codes, boxes: int, rng: np.random.Generator) -> int:
    """The row of a random tableau's largest entry, by the hook walk of Greene, Nijenhuis and Wilf."""
    row, column = 0, int(rng.random() * boxes)
    while column >= shape[row]:
        row, column = row + 1, column - shape[row]
    while True:
        arm, leg = shape[row] - column - 1, 0
        while row + leg + 1 < len(shape) and shape[row + leg + 1] > column:
            leg += 1
        if arm + leg == 0:
            return row
        step = 1 + int(rng.random() * (arm + leg))
        row, column = (row, column + step) if step <= arm else (row + step - arm, column)
