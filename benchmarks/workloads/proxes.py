"""One call of each prox that pyproximal or copt also has, on a term built beforehand.

The large size runs first, so a small call is timed as it runs late in a long solve: compiled, if
it has a compiled form. The peers' compilers are warmed up too.
"""

import importlib
from types import SimpleNamespace

import numpy as np

from benchmarks.workload import Solver, Workload, ours

STEP = 0.5
WIDTH = 10  # of a group
EQUATIONS = 5


def draw(shape):
    rng = np.random.default_rng(0)
    v = rng.standard_normal(shape)
    n = v.size
    A = rng.standard_normal((EQUATIONS, n))
    return SimpleNamespace(v=v, n=n, A=A, a=A[0], b=A @ v.ravel() - np.sqrt(n))


def rows(d):
    return d.v.reshape(-1, WIDTH)


def proxkit(name, arguments, argument=lambda d: d.v):
    def build(d):
        import proxkit as pk

        return pk.prox(name, *arguments(d)), argument(d)

    return ours(lambda built, _: built[0].prox(built[1], STEP), (None,), layouts=(build,))


def peer(package, make, settings=(None,), transposed=None):
    """`make(module, data, setting)` builds the operator. Some want a column for each group."""

    def build(d):
        module = importlib.import_module(package)
        v = d.v.ravel() if transposed is None else rows(d).T.copy().reshape(transposed)
        return {setting: make(module, d, setting) for setting in settings}, v

    def run(built, setting):
        z = built[0][setting].prox(built[1], STEP)
        return z if transposed is None else z.reshape(WIDTH, -1).T

    return Solver(package.partition(".")[0], run, settings, layouts=(build,))


def pyproximal(make, **options):
    return peer("pyproximal", lambda module, d, _: make(module, d), **options)


def bisecting(make):
    """A pyproximal projection that searches to a tolerance."""
    return peer("pyproximal", make, (1e-5, 1e-7, 1e-9, 1e-11, 1e-13))


def copt(module, make):
    return peer(f"copt.{module}", lambda module, d, _: make(module, d))


def affine_set(p, d, iterations):
    from pylops import MatrixMult

    return p.AffineSet(MatrixMult(d.A), d.b, iterations)


def unless(violation):
    """An indicator, with room for the peers' tolerances."""
    return 0.0 if np.max(violation) <= 1e-6 else np.inf


def group_lengths(z):
    return np.linalg.norm(z.reshape(-1, WIDTH), axis=1).sum()


def plateau(z, lam, gamma, start):
    """MCP for a `start` of 0, and SCAD for 1."""
    r = np.minimum(abs(z), gamma * lam)
    return np.sum(lam * r - np.maximum(r - start * lam, 0) ** 2 / (2 * (gamma - start)))


def singular_sum(z):
    return np.linalg.svd(z, compute_uv=False).sum()


# name: (our arguments, the penalty's value, the peers, of which the first is the reference)
VECTOR = {
    "l1": (
        lambda d: (1,),
        lambda d, z: abs(z).sum(),
        [copt("penalty", lambda c, d: c.L1Norm(1.0)), pyproximal(lambda p, d: p.L1(1.0))],
    ),
    "l2": (
        lambda d: (1,),
        lambda d, z: np.linalg.norm(z),
        [pyproximal(lambda p, d: p.Euclidean())],
    ),
    "squared_l2": (lambda d: (1,), lambda d, z: z @ z / 2, [pyproximal(lambda p, d: p.L2())]),
    "linear": (
        lambda d: (d.a,),
        lambda d, z: d.a @ z,
        [pyproximal(lambda p, d: p.Quadratic(b=d.a))],
    ),
    "huber": (
        lambda d: (1, 1),
        lambda d, z: np.where(abs(z) <= 1, z**2 / 2, abs(z) - 0.5).sum(),
        [pyproximal(lambda p, d: p.Huber(1.0))],
    ),
    "group_l2": (
        lambda d: (6,),
        lambda d, z: 6 * group_lengths(z),
        [
            pyproximal(lambda p, d: p.L21(WIDTH, 6.0), transposed=(-1,)),
            copt("penalty", lambda c, d: c.GroupL1(6.0, np.arange(d.n).reshape(-1, WIDTH))),
        ],
    ),
    "sparse_group": (
        lambda d: (4, 0.25),
        lambda d, z: abs(z).sum() + 3 * group_lengths(z),
        [pyproximal(lambda p, d: p.L21_plus_L1(4.0, 0.25), transposed=(WIDTH, -1))],
    ),
    "tv1d": (
        lambda d: (1,),
        lambda d, z: abs(np.diff(z)).sum(),
        [
            copt("penalty", lambda c, d: c.FusedLasso(1.0)),
            peer("pyproximal", lambda p, d, k: p.TV((d.n,), 1.0, k, rtol=0), (10, 30, 100, 300)),
        ],
    ),
    # pyproximal's L0 thresholds at step · sigma, where the prox of lam = 1 does at √(2 · step).
    "l0": (
        lambda d: (1,),
        lambda d, z: np.count_nonzero(z),
        [pyproximal(lambda p, d: p.L0(float(np.sqrt(2 / STEP))))],
    ),
    "mcp": (
        lambda d: (1, 1),
        lambda d, z: plateau(z, 1, 1, start=0),
        [pyproximal(lambda p, d: p.QuadraticEnvelopeCard(0.5))],
    ),
    "scad": (
        lambda d: (0.5, 3.7),
        lambda d, z: plateau(z, 0.5, 3.7, start=1),
        [pyproximal(lambda p, d: p.SCAD(0.5, 3.7))],
    ),
    "log_sum": (
        lambda d: (1 / np.log(2.3), 1 / 1.3),
        lambda d, z: np.log1p(1.3 * abs(z)).sum() / np.log(2.3),
        [pyproximal(lambda p, d: p.Log(1.0, 1.3))],
    ),
    "box": (
        lambda d: (-0.5, 1),
        lambda d, z: unless(abs(z - 0.25) - 0.75),
        [pyproximal(lambda p, d: p.Box(-0.5, 1.0))],
    ),
    "nonnegative": (lambda d: (), lambda d, z: unless(-z), [pyproximal(lambda p, d: p.Box(0.0))]),
    "linf_ball": (
        lambda d: (1,),
        lambda d, z: unless(abs(z) - 1),
        [copt("constraint", lambda c, d: c.LinfBall(1.0))],
    ),
    "l2_ball": (
        lambda d: (1,),
        lambda d, z: unless(np.linalg.norm(z) - 1),
        [
            copt("constraint", lambda c, d: c.L2Ball(1.0)),
            pyproximal(lambda p, d: p.EuclideanBall(0.0, 1.0)),
        ],
    ),
    "l1_ball": (
        lambda d: (d.n / 100,),
        lambda d, z: unless(abs(z).sum() / (d.n / 100) - 1),
        [
            copt("constraint", lambda c, d: c.L1Ball(d.n / 100)),
            bisecting(lambda p, d, tol: p.L1Ball(d.n, d.n / 100, xtol=tol)),
        ],
    ),
    "simplex": (
        lambda d: (1,),
        lambda d, z: unless(abs(z.sum() - 1)) + unless(-z),
        [
            copt("constraint", lambda c, d: c.SimplexConstraint(1)),
            bisecting(lambda p, d, tol: p.Simplex(d.n, 1.0, ftol=tol, xtol=tol, engine="numba")),
        ],
    ),
    "l0_ball": (
        lambda d: (d.n // 10,),
        lambda d, z: unless(np.count_nonzero(z) - d.n // 10),
        [pyproximal(lambda p, d: p.L0Ball(d.n // 10))],
    ),
    "halfspace": (
        lambda d: (d.a, d.b[0]),
        lambda d, z: unless(d.a @ z - d.b[0]),
        [pyproximal(lambda p, d: p.HalfSpace(d.a, float(d.b[0])))],
    ),
    "affine": (
        lambda d: (d.A, d.b),
        lambda d, z: unless(abs(d.A @ z - d.b) / np.sqrt(d.n) / 100),
        [peer("pyproximal", affine_set, tuple(range(1, EQUATIONS + 2)))],
    ),
}

MATRIX = {
    "nuclear": (
        lambda d: (2 * d.n**0.25,),  # zeroes over half the singular values
        lambda d, z: 2 * d.n**0.25 * singular_sum(z),
        [
            copt("penalty", lambda c, d: c.TraceNorm(2 * d.n**0.25, d.v.shape)),
            pyproximal(lambda p, d: p.Nuclear(d.v.shape, 2 * d.n**0.25)),
        ],
    ),
    "nuclear_ball": (
        lambda d: (len(d.v),),
        lambda d, z: unless(singular_sum(z) / len(z) - 1),
        [
            copt("constraint", lambda c, d: c.TraceBall(len(d.v), d.v.shape)),
            bisecting(lambda p, d, tol: p.NuclearBall(d.v.shape, len(d.v), xtol=tol)),
        ],
    ),
}


def workload(name, shape, arguments, penalty, peers):
    def objective(d, z):
        """The prox's own objective, less its value at zero were zero feasible."""
        z = np.reshape(z, shape)
        return STEP * penalty(d, z) + np.vdot(z, z / 2 - d.v)

    size = " × ".join(map(str, shape))
    own = proxkit(name, arguments, rows) if "group" in name else proxkit(name, arguments)
    return Workload(
        f"{name}_{shape[0]}",
        f"`{name}`, {size}",
        1,
        lambda: draw(shape),
        [own, *peers],
        objective,
        lambda d: 0.0,
        (peers[0].name, peers[0].settings[-1]),
        patience=0.3,
        group="Single proxes",
    )


WORKLOADS = [
    workload(name, shape, *entry)
    for table, shapes in ((VECTOR, [(10**6,), (100,)]), (MATRIX, [(500, 500), (10, 10)]))
    for name, entry in table.items()
    for shape in shapes
]
