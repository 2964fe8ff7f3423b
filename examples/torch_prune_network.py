"""Prune a small network as it trains: a group penalty switches off whole hidden units."""

import torch

import proxkit as pk
from proxkit.torch import ProxOptimizer


def main() -> dict[str, float]:
    torch.manual_seed(0)
    points = torch.randn(1500, 8)
    labels = (points[:, 0] * points[:, 1] > 0).long()  # only two of the inputs matter
    training, test = slice(1000), slice(1000, None)

    hidden, output = torch.nn.Linear(8, 64), torch.nn.Linear(64, 2)
    network = torch.nn.Sequential(hidden, torch.nn.ReLU(), output)
    groups = [
        {"params": [hidden.weight], "prox": pk.prox("group_l2", lam=0.05)},  # a row is a unit
        {"params": [output.weight], "prox": pk.prox("l1", lam=0.02)},
        {"params": [hidden.bias, output.bias]},
    ]
    optimizer = ProxOptimizer(groups, torch.optim.SGD, lr=0.2, momentum=0.9)
    for _ in range(400):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(points[training]), labels[training]).backward()
        optimizer.step()

    units = int(hidden.weight.any(dim=1).sum())
    accuracy = (network(points[test]).argmax(dim=1) == labels[test]).float().mean().item()
    print(f"{units} of 64 hidden units are left, with test accuracy {accuracy:.1%}")
    return {"units": units, "accuracy": accuracy}


if __name__ == "__main__":
    main()
