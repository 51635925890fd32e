"""The command that installs a package into the environment that harness runs in."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path


def install_command(requirement: str) -> str:
    """The Makefile's environment has no pip, and has uv beside it."""
    uv = Path(sys.prefix).parent / ".tools" / "uv" / "bin" / "uv"
    with_pip = shlex.join([sys.executable, "-m", "pip", "install", requirement])
    if find_spec("pip"):
        return with_pip
    if not uv.is_file():
        return f"{shlex.join([sys.executable, '-m', 'ensurepip'])} && {with_pip}"
    options = ["--system-certs", "--python", sys.executable]
    return shlex.join([str(uv), "pip", "install", *options, requirement])
