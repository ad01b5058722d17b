"""Random bytes seldom get past a JSON parser, so these targets change one place in a sound value."""

import copy
import json
import random

_ODD = (
    *(None, True, False, 0, -1, 2**63, 10**400, 0.5, 1e308, float("nan"), float("inf")),
    *("", " ", "..", "../outside", "/", "\0", "\ud800", "a\nb", "x" * 5000, "bob", "operator", "1d"),
    *([], [None], [[]], ["bob", 1], {}, {"": None}, {"a": {"b": []}}),
)


def changed(samples, data):
    """Return one of the samples, with a value replaced or left out as `data` decides."""
    chooser = random.Random(data)
    box = [copy.deepcopy(chooser.choice(samples))]
    parent, key = chooser.choice(list(_places(box)))
    if isinstance(parent, dict) and chooser.random() < 0.1:
        del parent[key]
    else:
        parent[key] = chooser.choice(_ODD) if chooser.random() < 0.85 else data.decode(errors="replace")
    return copy.deepcopy(box[0])


def changed_text(samples, data):
    return json.dumps(changed(samples, data)).encode()


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])
