"""Compiles for GPUs the kernels that the stand-in saved to the folder in CUPY_SIM_SOURCES.

    python compile_with_nvrtc.py FOLDER

It needs real CuPy and the nvidia-cuda-nvrtc package, but no GPU. It also reads the PTX, since a
kernel that lost its wide loads or its shuffles would still be right on the simulator.
"""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cupy_backends.cuda.libs import nvrtc

OLDER_TARGETS, SAMPLE = ("sm_80", "sm_75"), 10
"""One kernel in `SAMPLE` is also assembled for these. The second has no bfloat16 instructions."""
FLOAT_LOAD = r"IS_WIDE = 1\b.*const float\* const start(\d+).*const auto in\1 = load"
PROMISES = {  # in the source, and then in the PTX
    r"const [a-z ]+\* const start": r"ld\.global\.nc",
    rf"WIDTH = [48], {FLOAT_LOAD}": r"ld\.global\.nc\.v4",
    r"= combine\(": r"shfl\.sync",
}
MAY_LACK = 0.05
"""The compiler drops a load that decides nothing, as in a random program's `x > x`."""


def compiled(source, target):
    """Its PTX."""
    program = nvrtc.createProgram(source, "kernel.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"-arch={target}", "--fmad=false", "-ftz=true"])
        return nvrtc.getPTX(program).decode()
    except nvrtc.NVRTCError:
        sys.exit(f"{source}\n{target}: {nvrtc.getProgramLog(program)}")
    finally:
        nvrtc.destroyProgram(program)


def check(number, source):
    """The promises that it makes, each with whether it has kept it."""
    ptx = compiled(source, "compute_90")
    for target in OLDER_TARGETS if number % SAMPLE == 0 else ():
        compiled(source, target)
    if "void __launch_bounds__(THREADS) fused(" not in source:
        return {}
    made = [wanted for sign, wanted in PROMISES.items() if re.search(sign, source, re.DOTALL)]
    return {wanted: bool(re.search(wanted, ptx)) for wanted in made}


def main(folder):
    sources = sorted({path.read_text() for path in Path(folder).glob("*.cu")})
    with ThreadPoolExecutor() as pool:
        results = dict(zip(sources, pool.map(check, range(len(sources)), sources), strict=True))
    print(f"NVRTC compiled {len(sources)} kernels.")
    for wanted in PROMISES.values():
        made = [source for source, promises in results.items() if wanted in promises]
        broken = [source for source in made if not results[source][wanted]]
        print(f"{len(made) - len(broken)} of {len(made)} have {wanted}")
        if not made:
            return f"No kernel should have had {wanted}."
        if len(broken) > MAY_LACK * len(made):
            return f"{broken[0]}\nIts PTX lacks {wanted}."
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
