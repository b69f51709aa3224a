"""Compiles for a GPU the kernels that the stand-in saved to the folder in CUPY_SIM_SOURCES.

    python compile_with_nvrtc.py FOLDER

It needs real CuPy and the nvidia-cuda-nvrtc package, but no GPU.
"""

import sys
from pathlib import Path


def main(folder):
    from cupy_backends.cuda.libs import nvrtc

    sources = {path.read_text() for path in Path(folder).glob("*.cu")}
    for source in sources:
        program = nvrtc.createProgram(source, "kernel.cu", [], [])
        try:
            nvrtc.compileProgram(program, ["-arch=sm_80", "--fmad=false"])
        except nvrtc.NVRTCError:
            return f"{source}\n{nvrtc.getProgramLog(program)}"
        nvrtc.destroyProgram(program)
    print(f"NVRTC compiled {len(sources)} generated kernels.")
    return 0 if sources else "There were none to compile."


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
