"""`check` on step rules, and on an algorithm that solves a whole grid of `lam`."""

import itertools
from types import SimpleNamespace

import attrs
import pytest

import proxkit as pk
from proxkit.registry import registry


def rule(search, **members):
    return SimpleNamespace(start=lambda first, penalty=None: search, **members)


def fixed(step):
    return lambda here, move: (step, move(step))


def following(steps):
    return lambda here, move: fixed(next(steps))(here, move)


class Summable:
    def start(self, first, penalty=None):
        return following(0.5**k for k in itertools.count(1))


WRONG_RULES = {
    "too long": (rule(fixed(2.5)), "solves least squares"),
    "summable": (Summable(), "solves least squares"),
    "uphill": (rule(fixed(-0.5)), "a search returns"),
    "the step alone": (rule(lambda here, move: 0.5), "a search returns"),
    "a bare point": (rule(lambda here, move: (0.5, move(0.5).x)), "a search returns"),
    "another step's point": (rule(lambda here, move: (0.25, move(0.5))), "a search returns"),
    "no search": (rule(None), "a search returns"),
    "past the segment": (rule(fixed(1.5), on_segment=True), "a search returns"),
    "a shared count": (rule(following(k**-0.1 for k in itertools.count(1))), "afresh"),
    "a schedule that ends": (rule(fixed(0.5), steps=lambda natural: iter([0.5])), "schedule"),
}


@pytest.mark.parametrize("name", pk.names("step"))
def test_a_built_in_rule_passes(name):
    assert pk.check(name)


def test_a_plain_rule_passes():
    assert pk.check(rule(fixed(0.5)))


@pytest.mark.parametrize("name", WRONG_RULES)
def test_a_wrong_rule_is_rejected_for_its_own_fault(name):
    thing, broken = WRONG_RULES[name]
    assert broken in pk.check(thing).failures[0].rule


def spoiled(**changes):
    def spoil(surveys):
        for survey in surveys:
            yield attrs.evolve(survey, **{k: f(getattr(survey, k)) for k, f in changes.items()})

    return spoil


@pytest.mark.parametrize(
    ("spoil", "observed"),
    [
        (spoiled(x=lambda x: 0.99 * x), "it certifies"),
        (spoiled(points=lambda points: points[::-1]), "it certifies"),
        (spoiled(values=lambda values: 1.01 * values), "its value"),
        (itertools.cycle, "it goes on"),
    ],
)
def test_a_wrong_survey_is_caught(spoil, observed):
    honest = registry.build("algorithm", "working_set")
    wrong = SimpleNamespace(
        suitability=honest.suitability,
        iterate=honest.iterate,
        iterate_grid=lambda *arguments: spoil(honest.iterate_grid(*arguments)),
    )
    (failure,) = pk.check(wrong).failures
    assert "iterate_grid" in failure.rule and observed in failure.observed


def test_what_cannot_be_checked_gets_advice():
    with pytest.raises(pk.InputError, match=r"pk\.prox\('l1'"):
        pk.check("l1")
    with pytest.raises(pk.InputError, match="Did you mean 'backtracking'"):
        pk.check("backtraking")
    assert "each of its `terms`" in str(pk.check(pk.Problem(pk.prox("l1", 1.0))))
