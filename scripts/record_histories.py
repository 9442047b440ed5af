"""Record the Temporal histories that every later release must still replay: python -m scripts.record_histories

They go to tests/replay/histories/VERSION, one file for each scenario. A recording is never overwritten. If today's
code cannot replay one, guard the change with `workflow.patched`.
"""

import argparse
import asyncio
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from revsweep.engine.session import open_engine
from tests.replay import recordings
from tests.replay.scenarios import SCENARIOS
from tests.support.world import World


async def record(paths: dict[str, Path], scratch: Path) -> None:
    with open_engine(scratch / "engine") as engine:
        client = await engine.client()
        for name, path in paths.items():
            with closing(World(scratch / name, client.service_client.config.target_host)) as world:
                workflow_id = await SCENARIOS[name](world)
                with world.store() as store:
                    await recordings.save(path, client, store, workflow_id)
            print(f"{name}: {path.stat().st_size:,} bytes")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    folder = recordings.FOLDER / version("revsweep")
    paths = {name: path for name in SCENARIOS if not (path := folder / f"{name}{recordings.SUFFIX}").exists()}
    if not paths:
        sys.exit(f"Every scenario is recorded for {folder.name}. Raise the version first.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        asyncio.run(record(paths, Path(scratch)))


if __name__ == "__main__":
    main()
