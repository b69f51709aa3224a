"""What a small, repeated call on a device costs, against the same call in PyTorch on the CPU.

The idle backend's kernels do nothing, so its time is all arrayx's own.
"""

import timeit

import numpy
import torch

import arrayx as ax
from arrayx.backend import Backend, register

CALLS = {
    "a + b": "a + b",
    "a * 2.0": "a * 2.0",
    "exp(a)": "xp.exp(a)",
    "m + row": "m + row",
    "a > b": "a > b",
    "where(mask, a, b)": "xp.where(mask, a, b)",
    "a += b": "a.__iadd__(b)",
    "a.sum()": "a.sum()",
    "m.sum(0)": "m.sum(0)",
    "m.max()": "m.max()",
    "m.mean(1)": "m.mean(1)",
    "m.argmax(1)": "m.argmax(1)",
    "m @ m": "m @ m",
    "m @ row": "m @ row",
    "a[index]": "a[index]",
    "m[index]": "m[index]",
    "m[index, index]": "m[index, index]",
    "m[:, index]": "m[:, index]",
}


class IdleBackend(Backend):
    def devices(self) -> list[str]:
        return ["idle:0"]

    def allocate(self, device, count, dtype):
        return object()

    def upload(self, memory, offset, data):
        pass

    def download(self, memory, offset, nbytes):
        return numpy.zeros(nbytes, numpy.uint8)

    def buffer(self, memory, offset, dtype, shape, strides):
        return memory

    def kernel(self, device, name, dtype):
        return lambda *inputs, out, **parameters: None


def operands(xp, convert) -> dict:
    rng = numpy.random.default_rng(0)
    shapes = {"a": 64, "b": 64, "m": (16, 16), "row": 16}
    arrays = {name: rng.random(shape, numpy.float32) for name, shape in shapes.items()}
    arrays |= {"index": rng.integers(16, size=8), "mask": rng.random(64) < 0.5}
    return {"xp": xp} | {name: convert(array) for name, array in arrays.items()}


def main() -> None:
    register("idle", IdleBackend)
    scopes = [operands(torch, torch.from_numpy)] + [
        operands(ax, lambda x, device=device: ax.asarray(x, device=device))
        for device in ("idle:0", "torch:cpu")
    ]
    print(f"{'call':20}{'PyTorch, µs':>12}{'idle':>8}{'torch:cpu':>11}")
    for label, statement in CALLS.items():
        timers = [timeit.Timer(statement, globals=scope) for scope in scopes]
        rounds = [[timer.timeit(500) / 500 for timer in timers] for _ in range(15)]
        raw, idle, wrapped = map(min, zip(*rounds, strict=True))
        print(f"{label:20}{raw * 1e6:12.2f}{idle / raw:7.1f}x{wrapped / raw:10.1f}x")


if __name__ == "__main__":
    main()
