"""A faulty declaration is named, and values and comparisons survive being copied."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import proxkit as pk
from proxkit.course import Case, Exercise, File, Homework, mismatch
from proxkit.course.kit.wire import as_line, decode, encode
from proxkit.course.portable import standalone_source
from proxkit.course.suite import GraderFault, trials_of

SLACK = 0.5


def exercise(signature="f(x)", points=1, reference=abs, inputs=lambda rng: [(1.0,)], **options):
    return Exercise(signature, "A statement.", points, reference, inputs, **options)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: exercise("f"), "signature"),
        (lambda: exercise("f(x=np.pi)"), "literal defaults"),
        (lambda: exercise(points=0), "points"),
        (lambda: exercise(unchanged=["y"]), "parameter of f"),
        (lambda: File("../a.py", [exercise()]), "module's"),
        (lambda: File("a.py", [exercise(), exercise()]), "f is repeated"),
        (lambda: Homework("h", "H", "", []), "it has none"),
    ],
)
def test_a_bad_declaration_is_refused(build, words):
    with pytest.raises(pk.InputError, match=words):
        build()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reference": lambda x: 1 / 0}, "ZeroDivisionError"),
        ({"reference": lambda x: print}, "must be data"),
        ({"compare": lambda got, expected, inputs: "no"}, "rejects the reference"),
        ({"compare": lambda got, expected, inputs: False}, "rejects the reference"),
        ({"inputs": lambda rng: [Case(1.0, hidden=True)]}, "not hidden"),
    ],
)
def test_a_bad_reference_is_the_graders_fault(options, words):
    with pytest.raises(GraderFault, match=words):
        trials_of(exercise(**options), "seed", hidden=False)


def distance(a, b):
    return math.fabs(a - b)


def is_near(got, expected, inputs, slack=SLACK):
    return None if all(distance(g, expected) < slack for g in got) else "far"


def uses_proxkit(got, expected, inputs):
    return pk.prox("l1", 1.0).value(got)


def test_a_comparison_is_copied_with_what_it_uses():
    names = {"__name__": "proxkit.course.kit.custom", "__package__": "proxkit.course.kit"}
    exec(standalone_source([is_near]), names)
    assert [names["is_near"]([x], 1.0, {}) for x in (1.4, 1.6)] == [None, "far"]
    for refused in (uses_proxkit, lambda got, expected, inputs: None):
        with pytest.raises(pk.PluginError, match="cannot be copied"):
            standalone_source([refused])


@given(
    arrays.arrays(
        st.sampled_from(["bool", "int32", "float32", "float64"]),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_values_cross_the_wire_exactly(array):
    copy = decode(json.loads(as_line(encode({"a": (array, [None, "text", 2])}))))
    np.testing.assert_array_equal(copy["a"][0], array, strict=True)
    assert copy["a"][1] == [None, "text", 2]


def test_only_numbers_are_decoded_as_arrays():
    with pytest.raises(ValueError, match="not data"):
        decode({"array": [1], "shape": [1], "dtype": "object"})


@pytest.mark.parametrize(
    ("got", "expected", "words"),
    [
        ([[1.0], [2.0]], np.array([1.0, 2.0]), "shape (2, 1)"),
        ([1.0, np.nan], np.array([1.0, 2.0]), "[1] is nan"),
        ([np.inf, 3.0], np.array([np.inf, 2.0]), "[1] is 3"),
        ("1", 1.0, "a number"),
        (1 + 1j, 1.0, "a number"),
        ({"b": 1}, {"a": 1}, "lacks the key 'a'"),
        ((1,), (1, 2), "2 items"),
    ],
)
def test_a_mismatch_is_named(got, expected, words):
    assert words in mismatch(got, expected)
