"""Finding the `temporal` program, and installing it once if the machine has none."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

_PACKAGE = "temporalio-cli>=1.7,<2"
_INSTALL_SECONDS = 900


def find_temporal() -> Path | None:
    """The program on PATH, else the one installed earlier. Installs nothing."""
    found = shutil.which("temporal") or shutil.which(_cached())
    return Path(found).absolute() if found else None


def ensure_temporal(*, quiet: bool = False) -> Path:
    if found := find_temporal():
        return found
    target = _cached()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name("install.lock")):
            if not find_temporal():  # another command may have installed it meanwhile
                notice = f"Installing Temporal from conda-forge into {target.parent} (first run only)"
                if not quiet:
                    print(notice, file=sys.stderr, flush=True)
                _install(target)
    except (OSError, subprocess.SubprocessError) as error:
        from revsweep.contracts.failures import Fault, Reason

        raise Fault(
            Reason.ENGINE_UNAVAILABLE,
            f"Temporal could not be installed from conda-forge ({_cause(error)}). Check the network and try again, "
            "put the `temporal` program on PATH, or set TEMPORAL_ADDRESS to a running server.",
        ) from error
    return target


def _cached() -> Path:
    return user_cache_path("revsweep") / "temporal" / "temporal"


def _install(target: Path) -> None:
    for interrupted in target.parent.glob("partial-*"):
        shutil.rmtree(interrupted, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="partial-", dir=target.parent) as scratch:
        prefix = Path(scratch, "prefix")
        # Its own process, since the caller may be inside an event loop and would keep the solver's memory.
        subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("conda.py"), prefix, Path(scratch, "cache"), _PACKAGE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_INSTALL_SECONDS,
            check=True,
        )
        (prefix / "bin" / "temporal").replace(target)  # one self-contained file, which appears whole or not at all


def _cause(error: Exception) -> str:
    if isinstance(error, subprocess.CalledProcessError):
        return " ".join(error.stderr.split())[-300:]
    if isinstance(error, subprocess.TimeoutExpired):
        return f"not done after {_INSTALL_SECONDS} s"
    return str(error)
