"""`auto` asks fewer algorithms than there are, and chooses as if it had asked them all."""

import numpy as np
import pytest

import proxkit as pk
from proxkit.selection import choose, survey
from truth import Y0, H

FIT = pk.objective("least_squares", H, Y0)
PROBLEMS = {
    "lasso": pk.problem("lasso", H, Y0, 0.5),
    "fused": pk.problem("fused_lasso", H, Y0, 0.5),
    "svm": pk.problem("svm", H, np.sign(Y0), 0.5),
    "covariance": pk.problem("graphical_lasso", H.T @ H, 0.1),
    "smooth": pk.Problem(FIT, FIT),
    "simplex": pk.Problem(FIT, pk.prox("simplex")),
    "hull": pk.Problem(FIT, pk.lmo("convex_hull", H)),
    "three terms": pk.Problem(FIT, pk.prox("l2", 0.1), pk.prox("simplex")),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_choice_is_the_best_of_all(name):
    everyone = survey(PROBLEMS[name])
    assert set(everyone) == set(pk.names("algorithm"))
    assert choose(PROBLEMS[name], "auto", {}).name == next(iter(everyone))


def test_a_specialist_spares_the_generalists():
    assert "fista" not in survey(PROBLEMS["lasso"], all_of_them=False)
