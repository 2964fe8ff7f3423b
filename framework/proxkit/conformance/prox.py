"""The laws of a prox."""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from proxkit.arrays import Array
from proxkit.conformance.contract import keeps_dtype, repeatable
from proxkit.conformance.inputs import STEPS, landmarks, noise, points
from proxkit.conformance.laws import Case, Law, Refusal, Violation
from proxkit.conformance.report import show
from proxkit.conformance.rivals import (
    Answer,
    Rival,
    answer,
    answers,
    challengers,
    margins,
    prox_objective,
    rival,
)
from proxkit.conformance.subject import Subject
from proxkit.conformance.sweeps import acts_entrywise, both_signs, branch_points, sweep
from proxkit.conformance.symmetry import SubspaceLaws
from proxkit.protocols import is_convex, is_indicator

NOT_CONVEX = "The term is not convex. Set `convex = False` on it."


def prox_cases(subject: Subject) -> list[Case]:
    """Every test point, with the steps taking turns."""
    return [{"v": v, "step": step} for v, step in zip(points(subject), itertools.cycle(STEPS))]


class ProxLaws(SubspaceLaws):
    """No point may do better than the prox's answer at the problem that defines it."""

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._entrywise = acts_entrywise(subject)

    def __iter__(self) -> Iterator[Law]:
        subject, entrywise = self._subject, self._entrywise
        cases = functools.partial(prox_cases, subject)
        rule = "prox minimises step*value(z) + |z - v|^2/2"
        yield Law(rule, self._minimises, self._suspects, entrywise)
        if is_convex(subject.thing):
            yield Law("prox is firmly nonexpansive", self._is_firm, self._pairs, entrywise)
        if is_indicator(subject.thing):
            yield Law("an indicator is 0 or infinite", self._indicates, cases, entrywise)
        yield repeatable(subject, "prox", cases)
        yield keeps_dtype(subject, "prox", cases)

    def _suspects(self) -> Iterator[Case]:
        """The plain cases; then, of many more, those that another's answer or argument beats."""
        subject = self._subject
        plain = points(subject)
        found = answers(subject, list(itertools.product(plain, STEPS)))
        if not found:
            raise Violation("it refuses every argument", "It needs another `shape=`.")
        yield from ({"v": v, "step": 1.0} for v in plain[:14])
        yield from prox_cases(subject)
        yield from self._beaten(found, plain)
        self._note_single_precision()
        coarse = np.concatenate([np.geomspace(0.02, 50, 12), [1e-3, 1e3]])
        ones, generic = np.ones(subject.shape), noise(subject.shape, 1, seed=3)[0]
        for step in STEPS[: subject.effort(5)]:
            positions = both_signs(np.concatenate([coarse, landmarks(subject.thing, step)]))
            if self._entrywise:
                with contextlib.suppress(Refusal):
                    positions = np.union1d(positions, branch_points(subject, step))
            dense = np.geomspace(0.02, 50, subject.effort(120)) if step == 1 else coarse
            for ray, along in ((ones, positions), (generic, both_signs(dense))):
                found = sweep(subject, ray, step, along)
                yield from self._beaten(found, [0 * ray, *(a.v for a in found[::2])])

    def _beaten(self, found: list[Answer], others: list[Array]) -> Iterator[Case]:
        if not found:
            return
        rivals = [Rival(a.p, a.value) for a in found]
        rivals += [rival(self._subject, z, self._symmetric) for z in others]
        table = margins(self._subject, found, rivals)
        for row in np.flatnonzero(table.max(axis=1) > 1)[:5]:
            yield {"v": found[row].v, "step": found[row].step, "z": rivals[table[row].argmax()].z}

    def _winner(self, found: Answer, z: Array | None = None) -> Rival | None:
        rivals = challengers(self._subject, found, self._symmetric)
        if z is not None:
            rivals.append(rival(self._subject, z, self._symmetric))
        scores = margins(self._subject, [found], rivals)[0]
        winners = [other for other, score in zip(rivals, scores, strict=True) if score > 1]
        return min(winners, key=lambda w: prox_objective(found, w.z, w.value), default=None)

    def _minimises(self, v: Array, step: float, z: Array | None = None) -> None:
        found = answer(self._subject, v, step)
        winner = self._winner(found, z)
        if winner is None:
            return
        # Towards the winner, a convex term must have a point that is lower outright.
        shares = 0.5 ** np.arange(24)
        between = [rival(self._subject, found.p + s * (winner.z - found.p), False) for s in shares]
        best = min(between, key=lambda other: prox_objective(found, other.z, other.value))
        own = prox_objective(found, found.p, found.value)
        lower = prox_objective(found, best.z, best.value)
        if lower < own - 100 * self._subject.eps * abs(own):
            observed = f"prox gives {show(found.p)}, which scores {own:.12g}"
            observed += f"; {show(best.z)} scores {lower:.12g}"
            case = {"v": v, "step": step}
            raise Violation(observed, lambda: self._cause(found, best), case=case)
        observed = f"the value at z lies below the tangent that prox implies at {show(found.p)}"
        case = {"v": v, "step": step, "z": winner.z}
        raise Violation(observed, NOT_CONVEX, "the term is convex", case)

    def _cause(self, found: Answer, best: Rival) -> str:
        subject, (v, step, p, _) = self._subject, found

        def is_right(v: Array, step: float) -> bool:
            return self._winner(answer(subject, v, step)) is None

        def score(factor: float) -> float:
            others = answers(subject, [(v, factor * step)])
            return min((prox_objective(found, a.p, a.value) for a in others), default=math.inf)

        nudges = 1e-6 * (abs(v).max() or 1.0) * noise(v.shape, 2, seed=4)
        if all(subject.differ(subject.prox(v + n, step), p, 1e4 * abs(v).max()) for n in nudges):
            return "It is wrong only at this very point: look at zeros, ties and `<` against `<=`."
        if is_indicator(subject.thing) or found.value == best.value == 0:
            return "This is not the nearest point of the set that `value` describes."
        if step != 1 and not subject.differ(p, subject.prox(v, 1.0)) and is_right(v, 1.0):
            return "`step` is ignored. It must multiply the term's weight."
        factor = 1.0
        for spread in (1e3, 2.0, 1.08, 1.008, 1.0008):
            factor = min((factor, *(factor * np.geomspace(1 / spread, spread, 21))), key=score)
        if score(factor) <= prox_objective(found, best.z, best.value) and is_convex(subject.thing):
            hint = "`step` enters wrongly" if is_right(v, 1.0) else "a factor or a branch is off"
            return f"prox(v, {factor:.4g}*step) does better: {hint}, in `prox` or in `value`."
        if not is_convex(subject.thing):
            return "A local minimiser or a wrong threshold. Compare all candidates, zero included."
        return "`prox` and `value` describe different functions here. Check this branch of each."

    def _pairs(self) -> Iterator[Case]:
        cases = prox_cases(self._subject)
        nudges = noise(self._subject.shape, len(cases), seed=5)
        for case, nudge, length in zip(cases, nudges, itertools.cycle((1.0, 0.01))):
            yield case | {"w": case["v"] + length * (abs(case["v"]).max() or 1.0) * nudge}

    def _is_firm(self, v: Array, step: float, w: Array) -> None:
        p, q = self._subject.prox(v, step), self._subject.prox(w, step)
        moved, bound = float(np.sum((p - q) ** 2)), float(np.sum((p - q) * (v - w)))
        size = sum(map(np.linalg.norm, (v, w, p, q))) + 1e-3
        if moved - bound > 4 * self._subject.accuracy * size * np.linalg.norm(v - w):
            observed = f"|p - q|^2 = {moved:.6g} exceeds <p - q, v - w> = {bound:.6g}"
            cause = "The prox jumps or overshoots. If the term is not convex, set `convex = False`."
            raise Violation(f"{observed}, for the answers p to v and q to w", cause)

    def _indicates(self, v: Array, step: float) -> None:
        for x in (v, self._subject.prox(v, step)):
            if (value := self._subject.value(x)) not in (0, math.inf):
                cause = "The term is not a set, so it must not say `indicator` or have an `lmo`."
                raise Violation(f"the value at {show(x)} is {value}", cause)

    def _note_single_precision(self) -> None:
        subject = self._subject
        if getattr(subject.thing, "template", None) is not None:
            return
        for case in prox_cases(subject):
            with contextlib.suppress(Refusal, Violation):
                p = subject.call("prox", v=case["v"].astype(np.float32), step=case["step"])
                in_set = subject.value(subject.prox(**case)) == 0
                if in_set and not math.isfinite(subject.number("value", x=p)):
                    where = f"prox({show(case['v'])}, {case['step']:g})"
                    subject.notes["float32"] = f"in float32 the value at {where} is not finite."
                    return
