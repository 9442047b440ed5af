"""What `make run` does: sweep.py [TARGET] -- [FLAG...]"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from sample_repository import build

from revsweep.config.loading import load_settings
from revsweep.contracts.failures import Fault

SAMPLE = Path(__file__).resolve().parent.parent / ".tools" / "sample" / "shop"


def has_provider(flags: list[str]) -> bool:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--provider")
    parser.add_argument("--config", type=Path)
    given, _ = parser.parse_known_args(flags)
    return load_settings(given.config, {"model.provider": given.provider}).settings.model.provider is not None


def main(arguments: list[str]) -> None:
    split = arguments.index("--")
    targets, flags = arguments[:split], arguments[split + 1 :]
    if not has_provider(flags):
        print(
            "No model is configured, so this sweep uses `static`: ruff and the secret scanner, and no model.\n"
            "To use a model, set REVSWEEP_PROVIDER, REVSWEEP_MODEL and LLM_API_KEY.",
            file=sys.stderr,
        )
        flags += ["--provider", "static"]
    if not targets:
        shutil.rmtree(SAMPLE, ignore_errors=True)
        build(SAMPLE)
        targets = [str(SAMPLE)]
        flags.append("--no-fail")  # the sample's bugs are there to be found
    command = Path(sys.executable).with_name("revsweep")
    os.execv(command, [command, "run", *targets, *flags])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except Fault as fault:
        sys.exit(str(fault))
