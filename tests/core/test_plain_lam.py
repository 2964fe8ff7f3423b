"""A path over a plain class, whose constructor may derive other attributes from `lam`."""

import functools

import numpy as np
import pytest

import proxkit as pk
from truth import Y0, H


class Ridge:
    def __init__(self, lam):
        self.lam = lam

    @property
    def half(self):
        return self.lam / 2

    def value(self, x):
        return self.half * (x**2).sum()

    def prox(self, v, step):
        return v / (1 + 2 * step * self.half)


class Derived(Ridge):
    half = None

    def __init__(self, lam, weights=(1, 1)):
        self.lam, self.half, self.weights = float(lam), lam / 2, np.array(weights)


class Cached(Ridge):
    @functools.cached_property
    def half(self):
        return self.lam / 2


class Renamed(Ridge):
    def __init__(self, strength):
        self.lam = strength


class Opaque(Derived):
    def __init__(self, lam, scale=2.0):
        self.lam, self.half = lam, lam / scale


class Transformed(Derived):
    def __init__(self, lam, scale=1.0):
        self.lam, self.half, self.scale = lam, lam * scale / 2, 2 * scale


def problem_with(term):
    return pk.Problem(pk.objective("least_squares", H, Y0), term)


@pytest.mark.parametrize("kind", [Ridge, Derived, Cached, Renamed])
def test_each_point_has_its_own_lam(kind):
    term = kind(7.0)
    assert term.half == 3.5
    path = pk.path(problem_with(term), [1.0, 0.25])
    assert path.x == pytest.approx(np.array([[1.5, -0.5], [2.4, -0.8]]))
    assert (term.lam, term.half) == (7, 3.5)


def test_an_attribute_set_later_is_kept():
    term = Derived(7.0)
    term.separable = True
    assert problem_with(term).with_lam(1.0).terms[1].separable


@pytest.mark.parametrize("kind", [Opaque, Transformed])
def test_a_term_that_cannot_be_rebuilt_is_refused(kind):
    with pytest.raises(pk.InputError, match="with_lam"):
        pk.path(problem_with(kind(7.0)), [1.0])
