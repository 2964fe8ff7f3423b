"""Experiments, and the page that reports them."""

import re

import numpy as np
import pytest

import proxkit as pk
from proxkit.course import Claim, Lab, Table, experiment, load, panels
from proxkit.course.experiments_data import Material
from proxkit.course.report import write_report
from proxkit.course.report_formulas import typeset
from proxkit_plugins.algorithms.proximal.fista import MOMENTA

ITEMS = {"gradient-descent": 5, "sparse-digits": 6, "proximal-methods": 6, "duality-admm": 4}
HOSTILE = "<script>alert(1)<b>"


@pytest.mark.parametrize("name", ITEMS)
def test_every_claim_holds_on_the_bundled_data(name, tmp_path):
    outcome = write_report(name, load(name).experiments, tmp_path)
    assert outcome.failures == ()
    page = outcome.path.read_text(encoding="utf-8")
    sections = page.split("<h2")[1:]
    assert len(sections) == ITEMS[name]
    assert all("<img" in section and "claim holds" in section for section in sections)
    assert not re.search(r'<script|<link|(src|href)="(?!data:|#)', page)
    # No formula was left as its source.
    assert not re.search(r"[$\\]", re.sub(r"<[^>]*>", "", page))


def test_a_wrong_algorithm_fails_its_claim(monkeypatch):
    monkeypatch.setitem(MOMENTA, "beck_teboulle", MOMENTA["simple"])
    findings = load("proximal-methods").experiments[5].run(Lab())
    assert not next(finding for finding in findings if isinstance(finding, Claim)).holds


def test_claims_fail_when_they_should():
    assert Claim.close("", [1, 2], [1, 2 + 1e-12]).holds
    assert Claim.at_most("", [1, 2], [2, np.inf]).holds
    for bad in (2.1, np.nan, np.inf):
        assert not Claim.close("", [1, bad], [1, 2]).holds
        assert not Claim.at_most("", [1, bad], 2).holds
    assert not Claim.close("", 1, np.inf).holds
    for first, second in (([], 0), (np.ones((2, 1)), np.ones(2))):
        with pytest.raises(pk.InputError, match="claim"):
            Claim.at_most("", first, second)


def test_failures_are_reported_and_text_stays_text(tmp_path):
    @experiment(HOSTILE)
    def broken(lab):
        yield f"{HOSTILE} `{HOSTILE}` ${HOSTILE}$ $\\nonsense{HOSTILE}$"
        yield Claim(HOSTILE, False, HOSTILE)
        yield Table(HOSTILE, [HOSTILE], [[HOSTILE]])
        yield panels(f'">{HOSTILE}')[0]
        raise ValueError(HOSTILE)

    later = experiment("Later")(lambda lab: [Claim("Still runs.", True), 3])
    data = tmp_path / f"{HOSTILE}.txt"
    data.write_text("1 2\n3 4\n")
    outcome = write_report(HOSTILE, [broken, later], tmp_path, summary=HOSTILE, data=data)
    page = outcome.path.read_text(encoding="utf-8")
    assert not outcome.ok and len(outcome.failures) == 3
    assert "1 of 2 claims hold" in page and "No experiment here uses &lt;script" in page
    assert "<script" not in page


def test_prices_are_not_formulas():
    assert typeset("$5 or $6") == "$5 or $6"
    assert typeset("$x^2$ and $y$").count("<svg") == 2


def test_the_users_points_are_clustered(tmp_path):
    points = np.repeat([[0, 0], [9, 9]], 3, axis=0) + np.random.default_rng(0).random((6, 2)) / 4
    np.savetxt(tmp_path / "points.txt", points)
    last = load("duality-admm").experiments[-1:]
    outcome = write_report("", last, tmp_path, data=tmp_path / "points.txt")
    assert outcome.ok and "There are 2 clusters" in outcome.path.read_text(encoding="utf-8")


def test_mnist_is_read_and_divided_by_255(shared_data):
    digits = Material.read(shared_data / "mnist.npz").digits()
    assert (len(digits.train), len(digits.test)) == (60_000, 10_000)
    rows = digits.train.first(3).rows()
    assert rows.shape == (3, 784) and rows.max() == 1 and list(digits.train.labels[:3]) == [5, 0, 4]


def test_bad_data_is_refused_before_anything_runs(tmp_path):
    (tmp_path / "three.txt").write_text("1 2 3\n4 5 6\n")
    images, labels = np.arange(8).reshape(2, 2, 2), np.array([1, 11])
    np.savez(tmp_path / "labels.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)
    never = [experiment("")(lambda lab: pytest.fail("it ran"))]
    for file, cause in {
        "three.txt": "two col",
        "labels.npz": "0 to 9",
        "gone.npz": "no such",
    }.items():
        with pytest.raises(pk.InputError, match=cause):
            write_report("", never, tmp_path, data=tmp_path / file)
    with pytest.raises(pk.InputError, match="folder"):
        write_report("", never, tmp_path / "three.txt")
