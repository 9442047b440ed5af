"""Put the programs that the tests run into .tools/bin, from conda-forge."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from revsweep.contracts.failures import Fault
from revsweep.engine import conda
from revsweep.engine.binary import ensure_temporal

TOOLS = Path(__file__).resolve().parent.parent / ".tools"
PACKAGES = {"gitea": "gitea>=1.25,<1.26", "actionlint": "actionlint>=1.7,<2"}


def expose(program: Path) -> None:
    """Only the program itself goes on PATH: its environment also holds a Git and a Perl."""
    link = TOOLS / "bin" / program.name
    if link != program:
        link.unlink(missing_ok=True)
        link.symlink_to(program)


def main() -> None:
    (TOOLS / "bin").mkdir(parents=True, exist_ok=True)
    expose(ensure_temporal())  # tests that change HOME must still find it
    if all((TOOLS / "bin" / name).exists() for name in PACKAGES):
        return
    print(f"Installing {' and '.join(PACKAGES)} from conda-forge into {TOOLS}", file=sys.stderr)
    prefix = TOOLS / "env"
    shutil.rmtree(prefix, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=TOOLS) as cache:
        subprocess.run([sys.executable, "-P", conda.__file__, prefix, cache, *PACKAGES.values()], check=True)
    for name in PACKAGES:
        expose(prefix / "bin" / name)


if __name__ == "__main__":
    try:
        main()
    except Fault as fault:
        sys.exit(str(fault))
    except subprocess.CalledProcessError:
        sys.exit("The tools could not be installed. Check the network and run this again.")
