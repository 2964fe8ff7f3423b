"""The optimizer, and the examples."""

import copy
import io
import runpy
from pathlib import Path

import numpy as np
import pytest

import proxkit as pk
from tensors.samples import TERMS, X, Y, term_problem

torch = pytest.importorskip("torch")
from proxkit.torch import ProxOptimizer  # noqa: E402

EXAMPLES = Path(__file__).parents[2] / "examples"


def train(model, optimizer, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        ((model(torch.tensor(X))[:, 0] - torch.tensor(Y)).square().mean() / 2).backward()
        optimizer.step()


def linear():
    torch.manual_seed(0)
    return torch.nn.Linear(5, 1, dtype=torch.float64)


def test_by_groups_it_solves_a_lasso_with_an_intercept():
    model = linear()
    groups = [{"params": [model.weight]}, {"params": [model.bias], "prox": None}]
    optimizer = ProxOptimizer(groups, lr=0.3, prox=("l1", {"lam": 0.2}))
    assert isinstance(optimizer, torch.optim.Optimizer)
    train(model, optimizer, 200)
    found = torch.cat([model.weight[0], model.bias]).detach().numpy()
    expected = pk.solve(pk.problem("lasso", X, Y, 0.2, intercept=True)).x
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert list(found == 0) == list(expected == 0)


@pytest.mark.parametrize(("kind", "name", "number"), [term for term in TERMS if term[0] == "prox"])
def test_it_applies_every_prox(kind, name, number):
    problem, term = term_problem(kind, name, number, np.asarray)
    v = problem.terms[0].y
    parameter = torch.nn.Parameter(torch.tensor(v))
    parameter.grad = torch.ones_like(parameter)
    ProxOptimizer([parameter], lr=0.25, prox=term).step()
    np.testing.assert_allclose(parameter.detach(), term.prox(v - 0.25, 0.25), atol=1e-12)


def test_schedulers_new_groups_frozen_parameters_and_half_precision():
    used, frozen = (torch.nn.Parameter(torch.ones(2, dtype=torch.bfloat16)) for _ in range(2))
    optimizer = ProxOptimizer(torch.optim.SGD([frozen], lr=0.5), prox=pk.prox("l1", 1.0))
    optimizer.add_param_group({"params": [used]})
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)
    for _ in range(2):
        used.grad = torch.zeros_like(used)
        optimizer.step()
        schedule.step()
    assert (used.tolist(), frozen.tolist()) == ([0.25, 0.25], [1, 1])


def test_a_checkpoint_or_a_copy_resumes_exactly():
    def build(model):
        return ProxOptimizer(model.parameters(), torch.optim.Adam, lr=0.1, prox=pk.prox("l1", 0.5))

    model, file = linear(), io.BytesIO()
    train(model, optimizer := build(model), 3)
    torch.save(optimizer.state_dict(), file)
    twin, copies = copy.deepcopy(model), copy.deepcopy((model, optimizer))
    (resumed := build(twin)).load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    for pair in ((model, optimizer), (twin, resumed), copies):
        train(*pair, 3)
        assert torch.equal(pair[0].weight, model.weight)


def test_bad_input():
    with pytest.raises(pk.InputError, match="prox must be a term"):
        ProxOptimizer(linear().parameters(), prox=0.1)
    with pytest.raises(pk.InputError, match="Did you mean 'simplex'"):
        ProxOptimizer([{"params": linear().parameters(), "prox": "simplx"}])
    model = linear()
    model.weight.grad = torch.full_like(model.weight, torch.nan)
    with pytest.raises(pk.InputError, match="group 0 has NaN"):
        ProxOptimizer(model.parameters(), prox="nonnegative").step()
    assert model.weight.isfinite().all()


def test_tuned_weights_beat_the_best_single_lam():
    errors = runpy.run_path(str(EXAMPLES / "torch_tune_lasso.py"))["main"]()
    assert errors["tuned"] < 0.8 * errors["single"]


def test_pruning_removes_most_units_and_keeps_the_fit():
    outcome = runpy.run_path(str(EXAMPLES / "torch_prune_network.py"))["main"]()
    assert outcome["units"] <= 16
    assert outcome["accuracy"] > 0.93
