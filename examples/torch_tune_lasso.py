"""Tune a Lasso weight for each feature on validation error, by gradient descent."""

import torch

import proxkit as pk


def main() -> dict[str, float]:
    torch.manual_seed(0)
    truth = torch.zeros(60, dtype=torch.float64)
    truth[:6] = torch.tensor([3.0, -2.0, 1.5, 1.0, -1.0, 2.0])

    def draw(rows):
        X = torch.randn(rows, 60, dtype=torch.float64)
        return X, X @ truth + torch.randn(rows, dtype=torch.float64)

    training, validation, test = draw(40), draw(200), draw(2000)

    def error(w, data):
        return (data[0] @ w - data[1]).square().mean()

    # The baseline, and the start: the one lam along a path that validates best.
    path = pk.path(pk.problem("lasso", *training, lam=1.0))
    best = min(range(len(path)), key=lambda i: error(path.x[i], validation))
    lam, w = path.lams[best], path.x[best]

    log_weights = torch.zeros(60, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([log_weights], lr=0.1)
    for _ in range(40):
        w = pk.solve(pk.problem("lasso", *training, lam, weights=log_weights.exp()), x0=w).x
        optimizer.zero_grad()
        error(w, validation).backward()
        optimizer.step()

    errors = {"single": error(path.x[best], test).item(), "tuned": error(w, test).item()}
    print("test error: {single:.3f} with one lam, {tuned:.3f} with tuned weights".format(**errors))
    return errors


if __name__ == "__main__":
    main()
