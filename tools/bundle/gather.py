"""Gathers what a machine with no network needs to install arrayx and check its devices."""

import argparse
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

from installation import TEST_REQUIREMENTS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
OLD_LINUX_TAGS = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
THIS_PLATFORM = (
    f"manylinux_2_28_{platform.machine()}"
    if sys.platform == "linux"
    else re.sub(r"[-.]", "_", sysconfig.get_platform())
)


def compatible_tags(tag: str) -> list[str]:
    """pip matches a manylinux tag exactly, though wheels for an older C library would do."""
    if not (match := re.fullmatch(r"manylinux_2_(\d+)_(\w+)", tag)):
        return [tag]
    minors = range(int(match[1]), 4, -1)
    names = [f"manylinux_2_{n}" for n in minors] + [
        OLD_LINUX_TAGS[n] for n in minors if n in OLD_LINUX_TAGS
    ]
    return [f"{name}_{match[2]}" for name in names]


def find_python(version: str) -> str | None:
    path = shutil.which(f"python{version}")
    works = path and subprocess.run([path, "-m", "pip", "-V"], capture_output=True).returncode == 0
    return path if works else None


def pip(python: str, *arguments: object) -> None:
    command = [python, "-m", "pip", "-q", "--disable-pip-version-check", *map(str, arguments)]
    if subprocess.run(command).returncode:
        sys.exit(f"pip {arguments[0]} failed, so the bundle is not complete.")


def copy_source(folder: Path) -> None:
    """The working tree, without what git ignores."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, folder / name)


def wheels_of(package: str, folder: Path) -> list[Path]:
    name = re.sub(r"[-_.]+", "_", package).lower()
    return [path for path in folder.glob("*.whl") if path.name.lower().startswith(f"{name}-")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="which is replaced, if it holds a bundle")
    parser.add_argument("--python", required=True, help="that machine's version, such as 3.12")
    parser.add_argument("--platform", default=THIS_PLATFORM, help="a wheel's tag (%(default)s)")
    parser.add_argument("--without", nargs="*", default=[], help="packages that it already has")
    parser.add_argument("--also", nargs="*", default=[], help="more requirements, such as CuPy")
    options = parser.parse_args()
    folder, wheels = options.folder, options.folder / "wheels"
    if not re.fullmatch(r"3\.\d+", options.python):
        parser.error(f"the Python version must look like 3.12, not {options.python!r}")
    if wheels.is_dir() and (folder / "check.py").is_file():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        parser.error(f"{folder} holds something other than a bundle")

    shutil.copytree(
        HERE, folder, ignore=shutil.ignore_patterns("gather.py", "__*"), dirs_exist_ok=True
    )
    wheels.mkdir()
    copy_source(folder / "source")
    commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], cwd=ROOT)
    (folder / "commit.txt").write_bytes(commit)
    (folder / "also.txt").write_text("".join(f"{line}\n" for line in options.also))

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needs = [*project["build-system"]["requires"], *project["project"]["dependencies"]]
    python = find_python(options.python)  # pip reads markers for the Python that it runs on
    pip(
        python or sys.executable,
        *("download", "--dest", wheels, "--only-binary=:all:", "--python-version", options.python),
        *(f"--platform={tag}" for tag in compatible_tags(options.platform)),
        *("pip", *needs, *TEST_REQUIREMENTS, *options.also),
    )
    is_native = options.platform.startswith(THIS_PLATFORM[:6]) and options.platform.endswith(
        platform.machine()
    )
    if python and is_native:
        with tempfile.TemporaryDirectory() as scratch:
            source = shutil.copytree(folder / "source", Path(scratch, "source"))
            pip(python, "wheel", "--no-deps", "--no-index", "-f", wheels, "-w", wheels, source)
    else:
        print(f"With no python{options.python} for that platform here, arrayx must be built there.")

    for package in options.without:
        for path in wheels_of(package, wheels):
            path.unlink()
    sizes = {path: path.stat().st_size / 2**20 for path in folder.rglob("*") if path.is_file()}
    largest = sorted(wheels.iterdir(), key=sizes.get, reverse=True)[:4]
    listed = ", ".join(f"{path.name.partition('-')[0]} {sizes[path]:.0f}" for path in largest)
    print(f"{folder} holds {sum(sizes.values()):.0f} MiB ({listed}). Copy it, and run check.py.")


if __name__ == "__main__":
    main()
