"""The simulator catches the mistakes in a raw kernel that a GPU would punish."""

import os

import numpy
import pytest

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif("ARRAYX_SIMULATED_CUDA" not in os.environ, reason="it would upset a GPU"),
]


def run(body):
    import cupy

    x = cupy.arange(64, dtype="i4")
    code = f'extern "C" __global__ void k(int* x) {{ const int t = threadIdx.x; {body} }}'
    cupy.RawKernel(code, "k")((1,), (64,), (x,))
    return x.get()


def test_shuffles_stay_within_their_masks():
    got = run("x[t] = __shfl_xor_sync(t & 16 ? 0xffff0000 : 0xffff, x[t], 5);")
    numpy.testing.assert_array_equal(got, numpy.arange(64) ^ 5)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("if (t != 3) __shfl_xor_sync(~0u, t, 1);", "LaunchFailure"),
        ("if (t < 16) __shfl_xor_sync(0xffff, t, 16);", "LaunchFailure"),
        ("if (t < 32) __syncthreads();", "LaunchFailure"),
        ("if (t < 32) __syncthreads(); else __syncthreads();", "LaunchFailure"),
        ("__ldg((uint4*)(x + 1));", "MisalignedAddress"),
        ("__stwb(x + t + 1, t);", "IllegalAddress"),
    ],
)
def test_faults(body, error):
    with pytest.raises(RuntimeError, match=error):
        run(body)
