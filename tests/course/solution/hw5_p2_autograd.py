"""Written from the handout alone."""

import torch


class SmoothPenalty2D(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, lam):
        ctx.save_for_backward(x)
        ctx.lam = lam
        return lam * (x.diff(dim=0).square().sum() + x.diff(dim=1).square().sum())

    @staticmethod
    def backward(ctx, grad_output):
        (x,) = ctx.saved_tensors
        pull = torch.zeros_like(x)
        pull[1:] += x.diff(dim=0)
        pull[:-1] -= x.diff(dim=0)
        pull[:, 1:] += x.diff(dim=1)
        pull[:, :-1] -= x.diff(dim=1)
        return grad_output * 2 * ctx.lam * pull, None


class HuberLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, delta):
        ctx.save_for_backward(x.clamp(-delta, delta))
        return torch.where(x.abs() <= delta, x**2 / 2, delta * (x.abs() - delta / 2)).sum()

    @staticmethod
    def backward(ctx, grad_output):
        return grad_output * ctx.saved_tensors[0], None


class LogSumExp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        top = x.max()
        terms = (x - top).exp()
        ctx.save_for_backward(terms / terms.sum())
        return top + terms.sum().log()

    @staticmethod
    def backward(ctx, grad_output):
        return ctx.saved_tensors[0] * grad_output


def compose_and_gradient(A, x, b, delta, lam, H, W):
    A, x, b = (torch.tensor(array, dtype=torch.float64) for array in (A, x, b))
    x.requires_grad_()
    total = HuberLoss.apply(A @ x + b, delta) + LogSumExp.apply(x)
    total = total + SmoothPenalty2D.apply(x[: H * W].reshape(H, W), lam)
    total.backward()
    return x.grad.numpy(), total.item()
