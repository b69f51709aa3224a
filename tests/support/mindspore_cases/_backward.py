"""PyTorch's gradients, as oracles for the backward operators of layers."""

from ._declaring import torch


def gradients(forward, cotangent, *primals):
    """For each primal, or for the only one."""
    leaves = [x.detach().requires_grad_() for x in primals]
    result = forward(*leaves)
    found = torch.autograd.grad(result, leaves, cotangent.reshape(result.shape))
    return found if len(found) > 1 else found[0]


def backward(forward):
    """The options of cases for an operator that takes a cotangent, then what `forward` takes."""

    def pytorch(cotangent, x, *options):
        return gradients(lambda x: forward(x, *options), cotangent, x)

    return {"pytorch": pytorch, "differentiate": False}


def masked(results, mask):
    return tuple(x * bool(is_wanted) for x, is_wanted in zip(results, mask, strict=True))
