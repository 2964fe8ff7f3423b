"""hw5_p2_autograd.py: three autograd Functions with backward passes by hand."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from proxkit.course import Case, Close, Exercise, File
from proxkit_problems.homeworks.convex_toolkit import references
from proxkit_problems.homeworks.convex_toolkit.samples import between, normal


def differentiate(function: Any, x: Any, upstream: float | None, **parameters: float) -> Any:
    """The forward value, and unless `upstream` is None, the gradient of upstream · that value."""
    import torch

    if not (isinstance(function, type) and issubclass(function, torch.autograd.Function)):
        raise TypeError("this must be a subclass of torch.autograd.Function")
    tensor = torch.tensor(x, requires_grad=True)
    apply: Any = function.apply
    value = apply(tensor, *parameters.values())
    if upstream is None:
        return {"value": value}
    (upstream * value).backward()
    return {"value": value, "gradient": tensor.grad}


def _passes(
    rng: Generator, usual: list[Any], edges: dict[str, Any], **ranges: tuple[float, float]
) -> Iterator[Case]:
    """Forward alone, a plain backward pass, then passes with an upstream gradient."""

    def case(x: Any, upstream: float | None, label: str, hidden: bool = False) -> Case:
        parameters = {name: between(rng, *limits) for name, limits in ranges.items()}
        return Case(x, upstream, label=label, hidden=hidden, **parameters)

    yield case(usual[0], None, "forward only")
    yield case(usual[1], 1.0, "backward")
    for x in usual[2:]:
        yield case(x, -between(rng, 2, 3), "backward, with an upstream gradient")
    for label, x in edges.items():
        yield case(x, between(rng, 2, 3), label, hidden=True)


def _images(rng: Generator) -> Iterator[Case]:
    usual = [normal(rng, *shape) for shape in ((3, 3), (2, 4), (4, 3), (2, 2))]
    edges = {"one row": normal(rng, 1, 5), "one column": normal(rng, 4, 1)}
    return _passes(rng, usual, edges, lam=(0.2, 0.8))


def _residuals(rng: Generator) -> Iterator[Case]:
    both_sides = np.array([-4, -0.5, 0.5, 1.2, 4, 0])
    usual = [both_sides.reshape(shape) + 0.1 * normal(rng, *shape) for shape in [(6,), (2, 3)] * 2]
    edges = {"three axes": 3 * normal(rng, 2, 3, 2), "zeros": np.array([0, 0, between(rng, 3, 9)])}
    return _passes(rng, usual, edges, delta=(1.5, 2.5))


def _vectors(rng: Generator) -> Iterator[Case]:
    usual = [normal(rng, 4), normal(rng, 3), normal(rng, 5), np.array([1000.0, 1001.0, 1002.0])]
    edges = {
        "very negative": normal(rng, 4) - 2000,
        "far apart": normal(rng, 3) + np.array([-900, 900, 900]),
        "one entry": normal(rng, 1),
    }
    return _passes(rng, usual, edges)


def _compositions(rng: Generator) -> Iterator[Case]:
    for rows, size, H, W in ((3, 4, 2, 2), (5, 8, 2, 3), (4, 6, 3, 2), (9, 7, 1, 4), (6, 9, 3, 1)):
        data = normal(rng, rows, size), normal(rng, size), normal(rng, rows)
        weights = between(rng, 1.2, 2), between(rng, 0.2, 0.8)
        label = f"{H} × {W} of {size} entries"
        yield Case(*data, *weights, H, W, label=label, hidden=1 in (H, W))


def _function(name: str, parameters: str, statement: str, inputs: Any) -> Exercise:
    stub = f"""
    class {name}(torch.autograd.Function):
        @staticmethod
        def forward(ctx, {parameters}):
            raise NotImplementedError

        @staticmethod
        def backward(ctx, grad_output):
            raise NotImplementedError
    """
    signature, reference = f"{name}.apply({parameters})", f"proxkit.torch:{name}"
    return Exercise(signature, statement, 25, reference, inputs, call=differentiate, stub=stub)


FILE = File(
    "hw5_p2_autograd.py",
    introduction="""Write three subclasses of `torch.autograd.Function`. Each `forward` returns a
    scalar tensor. Each `backward` is written by hand: it multiplies the gradient by the upstream
    gradient `grad_output`, and returns None for an argument that is a float. The tests pass
    float64 tensors, and differentiate `upstream * value`.""",
    imports="import numpy as np\nimport torch",
    requires=["torch"],
    exercises=[
        _function(
            "SmoothPenalty2D",
            "x, lam",
            """lam · Σ (xᵢ − xⱼ)² for `x` of shape (H, W), where the sum counts each pair of
            horizontally or vertically adjacent pixels once. `lam` is a float.""",
            _images,
        ),
        _function(
            "HuberLoss",
            "x, delta",
            """Σ h(xᵢ) over a tensor of any shape, where h(r) = r²/2 if |r| ≤ delta, and
            delta · (|r| − delta/2) otherwise. `delta` is a float.""",
            _residuals,
        ),
        _function(
            "LogSumExp",
            "x",
            """log Σ exp(xᵢ) of a vector. Neither pass may overflow or underflow:
            [1000, 1001, 1002] gives 1002.4076.""",
            _vectors,
        ),
        Exercise(
            "compose_and_gradient(A, x, b, delta, lam, H, W)",
            """`A`, `x` and `b` are NumPy arrays, and `x` has at least H · W entries. Use your three
            Functions, in float64, to compute

            total = HuberLoss(Ax + b, delta) + LogSumExp(x) + SmoothPenalty2D(image, lam),

            where the image is the first H · W entries of `x`, row by row, in shape (H, W). Return
            `(grad, total)`: the gradient in `x` as a NumPy array, and the total as a float.""",
            25,
            references.compose_and_gradient,
            _compositions,
            Close(rtol=1e-10, atol=1e-10),
        ),
    ],
)
