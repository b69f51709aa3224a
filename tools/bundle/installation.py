"""Installs a bundle into a new environment, which sees this Python's packages and changes none."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

TEST_REQUIREMENTS = ["pytest>=8", "hypothesis", "array-api-strict", "cloudpickle", "mpmath"]


def make_environment(work: Path) -> None:
    venv.create(work / "venv", clear=True, symlinks=True)
    # --system-site-packages would miss them, if this Python is itself in a virtual environment.
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    lines = [f"import site; site.addsitedir({x!r})\n" for x in sys.path if x in folders]
    packages = sysconfig.get_path("purelib", "venv", {"base": work / "venv"})
    Path(packages, "machine.pth").write_text("".join(lines))


class Installer:
    def __init__(self, bundle: Path, work: Path) -> None:
        self.bundle, self.work, self.wheels = bundle, work, bundle / "wheels"
        self.python = work / "venv" / "bin" / "python"
        self.project = tomllib.loads((bundle / "source" / "pyproject.toml").read_text())

    def pip(self, *arguments: object) -> None:
        pip = next(self.wheels.glob("pip-*.whl"), None)
        command = [self.python, *([pip / "pip"] if pip else ["-m", "pip"]), "--isolated"]
        options = ["--no-index", "--no-cache-dir", "--disable-pip-version-check", "-f", self.wheels]
        environment = os.environ | {"PIP_CONFIG_FILE": os.devnull}
        subprocess.run([*command, "install", *options, *arguments], env=environment, check=True)

    def install_arrayx(self, target: Path, *options: str) -> None:
        self.pip("--no-deps", "--ignore-installed", *options, target)
        subprocess.run([self.python, "-c", "import arrayx"], cwd=self.work, check=True)

    def install_each(self, requirements: list[str]) -> list[str]:
        """Gives those that cannot be met. The rest are installed, as much may work without them."""
        try:
            self.pip(*requirements)
        except subprocess.CalledProcessError:
            if len(requirements) == 1:
                return requirements
            return [unmet for one in requirements for unmet in self.install_each([one])]
        return []

    def packages(self) -> None:
        make_environment(self.work)
        also = (self.bundle / "also.txt").read_text().splitlines()
        needs = [*self.project["project"]["dependencies"], *TEST_REQUIREMENTS, *also]
        if unmet := self.install_each(needs):
            raise RuntimeError(f"neither the bundle nor this Python has {', '.join(unmet)}")

    def arrayx(self) -> str:
        for wheel in self.wheels.glob("arrayx-*.whl"):
            try:
                self.install_arrayx(wheel)
            except subprocess.CalledProcessError:
                print(f"{wheel.name} does not work here.", flush=True)
            else:
                return f"from {wheel.name}"
        self.pip(*self.project["build-system"]["requires"])
        shutil.rmtree(self.work / "source", ignore_errors=True)
        source = shutil.copytree(self.bundle / "source", self.work / "source")
        self.install_arrayx(source, "--no-build-isolation")
        return "built from source"
