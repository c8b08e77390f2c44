"""Writing certificates, changing them, and checking them again."""

import copy
import json

import rankopt


def certify(path, model, **route):
    """The ranking, the certificate, and what the checker makes of it."""
    ranking = rankopt.rank(model, certificate=path, **route)
    result = rankopt.verify(model.data, path)
    assert result, result.message
    return ranking, json.loads(path.read_text()), result


def verified(path, data, certificate):
    path.write_text(json.dumps(certificate))
    return rankopt.verify(data, path)


def places(value):
    """Every (container, key) within a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated(rng, certificate, key):
    """With one entry somewhere under this key changed, dropped or doubled."""
    changed = copy.deepcopy(certificate)
    if not (found := list(places(changed[key]))):
        return changed
    holder, place = found[rng.integers(len(found))]
    value = holder[place]
    if type(value) in (int, float):
        holder[place] = [value + 1, value - 1, 2 * value, -value, 0, 1000 * value][rng.integers(6)]
    elif isinstance(value, dict) and "branch" in value:
        swapped = value | {"yes": value["no"], "no": value["yes"]}
        holder[place] = [value["yes"], value["no"], swapped][rng.integers(3)]
    elif isinstance(holder, list) and rng.random() < 0.5:
        holder.insert(place, copy.deepcopy(value))
    else:
        del holder[place]
    return changed
