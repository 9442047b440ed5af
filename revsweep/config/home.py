"""The home folder. Cheap to import, so that a command can start Temporal there before it loads anything else."""

import os
import stat
from pathlib import Path

from platformdirs import user_data_path


def prepare_home() -> Path:
    """REVSWEEP_HOME or the platform's default: absolute, existing, and private to its user."""
    home = Path(os.environ.get("REVSWEEP_HOME", "").strip() or user_data_path("revsweep"))
    try:
        home = home.expanduser().resolve()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        mode = home.stat().st_mode
        if mode & stat.S_ISVTX or home == home.parent:
            raise PermissionError(0, "it is shared by all users")  # such as /tmp, which must keep its mode
        if stat.S_IMODE(mode) != 0o700:
            home.chmod(0o700)
    except (OSError, RuntimeError) as error:
        from revsweep.contracts.failures import Fault, Reason

        cause = "it is a file" if isinstance(error, FileExistsError) else getattr(error, "strerror", error)
        raise Fault(
            Reason.MISCONFIGURED,
            f"{home} cannot be revsweep's private home folder: {cause}. Set REVSWEEP_HOME to a folder of your own.",
        ) from error
    return home
