"""Following a prox along a line, most closely where it bends or jumps, as branches meet there."""

import numpy as np

from proxkit.arrays import Array
from proxkit.conformance.inputs import noise
from proxkit.conformance.rivals import Answer, answers
from proxkit.conformance.subject import Subject

_REFINEMENTS = 8
# Positions are told apart down to this relative spacing.
_FINEST = 5e-4


def both_signs(sizes: Array) -> Array:
    return np.unique(np.concatenate([-np.asarray(sizes), sizes]))


def acts_entrywise(subject: Subject) -> bool:
    """Whether the prox is seen to treat every entry alike and alone, in a vector of any length."""
    try:
        for scale in (0.3, 3.0, 300.0):
            v = scale * noise(subject.shape, 1)[0]
            whole = subject.prox(v, 1.0).ravel()
            if subject.differ(subject.prox(np.tile(v.ravel(), 2)[1:], 1.0)[-v.size :], whole):
                return False
            if subject.differ(subject.prox(v.ravel()[-1:], 1.0), whole[-1:]):
                return False
    except Exception:
        return False
    return True


def branch_points(subject: Subject, step: float) -> Array:
    """Where an entrywise prox bends most, from one call on a long vector of fine steps."""
    positions = both_signs(np.geomspace(1e-3, 1e3, 6000))
    sharpest = np.argsort(-_bends(positions, subject.prox(positions, step)[:, None]))[:12]
    return positions[np.unique(sharpest[:, None] + np.arange(3))]


def sweep(subject: Subject, ray: Array, step: float, positions: Array) -> list[Answer]:
    """The answers at these multiples of `ray`, and at more of them wherever the path bends."""
    found: dict[float, Answer] = {}
    for _ in range(subject.effort(_REFINEMENTS) + 1):
        for position in positions:
            found.update((position, a) for a in answers(subject, [(position * ray, step)]))
        if len(found) < 3:
            break
        known = np.array(sorted(found))
        bends = _bends(known, np.array([found[position].p.ravel() for position in known]))
        bends[known[2:] - known[:-2] < 2 * _FINEST * abs(known[1:-1])] = 0
        sharpest = np.argsort(-bends)[:3]
        sharpest = sharpest[bends[sharpest] > subject.accuracy]
        gaps = np.union1d(sharpest, sharpest + 1)
        positions = (known[gaps] + known[gaps + 1]) / 2
    return list(found.values())


def _bends(positions: Array, outputs: Array) -> Array:
    """How far each inner output lies off its neighbours' chord, relative to its position."""
    before, here, after = positions[:-2], positions[1:-1], positions[2:]
    share = ((here - before) / (after - before))[:, None]
    chord = (1 - share) * outputs[:-2] + share * outputs[2:]
    return abs(outputs[1:-1] - chord).max(axis=1) / (abs(before) + abs(after))
