"""A plug-in that runs a project's own tests on arrayx: `pytest -p arrayx.pytest`."""

from __future__ import annotations

from typing import Any

from arrayx_signatures import lazy

from . import _redirection
from ._public import publish

__all__ = ["pytest_addoption", "pytest_collection_finish", "pytest_load_initial_conftests"]

_pytest = lazy.Module("pytest")


def pytest_addoption(parser: Any) -> None:
    """Add `--arrayx-include`."""
    parser.getgroup("arrayx").addoption(
        "--arrayx-include",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="also give arrayx to this installed package, as the project's own files get it",
    )


def pytest_load_initial_conftests(early_config: Any) -> None:
    """Redirect the project before any of it is imported."""
    packages = early_config.known_args_namespace.arrayx_include
    for package in packages:
        try:
            _redirection.check_name(package)
        except ValueError as error:
            raise _pytest.UsageError(f"--arrayx-include: {error}") from None
    _redirection.redirect(packages, projects=[str(early_config.rootpath)])


def pytest_collection_finish(session: Any) -> None:
    """Refuse an unknown package, now that the project has had its say on where they are."""
    for package in session.config.getoption("arrayx_include"):
        if not _redirection.is_importable(package):
            raise _pytest.UsageError(f"--arrayx-include: there is no package called {package!r}")


publish(globals())
