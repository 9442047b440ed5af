import asyncio
import fcntl
import shutil
import socket

import pytest

from revsweep.contracts.failures import Fault, Reason
from revsweep.scm.sandbox import run_sandboxed

needs_bwrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")


async def shell(script, folder, timeout=60):
    return await run_sandboxed(["bash", "-c", script], folder, timeout)


@needs_bwrap
async def test_it_gives_the_status_and_the_redacted_end_of_the_output(tmp_path):
    result = await shell("seq 100000; echo PASSWORD=k3Jf9sLq2x >&2; touch made; exit 3", tmp_path)
    assert result.startswith("Exit status 3.\n[Earlier output is left out.]")
    assert result.endswith("100000\nPASSWORD=[REDACTED]")
    assert len(result) < 9000
    assert (tmp_path / "made").exists()


@needs_bwrap
async def test_the_host_is_out_of_sight(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED", "from-the-host")
    (tmp_path / "beside").write_text("from-the-host")
    (tmp_path / "code").mkdir()
    result = await shell(f"env; cat {tmp_path}/beside; test -w /usr || test -w / || echo read-only", tmp_path / "code")
    assert "from-the-host" not in result
    assert result.endswith("read-only")


@needs_bwrap
async def test_there_is_no_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = await shell(f"echo hello > /dev/tcp/127.0.0.1/{server.getsockname()[1]}", tmp_path)
    assert "Connection refused" in result


@needs_bwrap
async def test_the_time_limit_ends_it(tmp_path):
    assert (await shell("sleep 600 & yes", tmp_path, 0.3)).startswith("Stopped at the time limit of 0.3 seconds.")


@needs_bwrap
async def test_cancellation_ends_its_children_too(tmp_path):
    task = asyncio.create_task(shell("flock held sh -c 'touch ready; sleep 600' & wait", tmp_path))
    while not (tmp_path / "ready").exists() and not task.done():
        await asyncio.sleep(0.01)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    with (tmp_path / "held").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)  # would block while the child lives


@pytest.mark.parametrize("stand_in", [None, "#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1\n"])
async def test_without_a_sandbox_nothing_runs(tmp_path, monkeypatch, stand_in):
    if stand_in:
        (tmp_path / "bwrap").write_text(stand_in)
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Fault, match="no namespaces" if stand_in else "not on PATH") as raised:
        await run_sandboxed(["/bin/sh", "-c", f": > {tmp_path}/ran"], tmp_path, 60)
    assert raised.value.reason is Reason.MISCONFIGURED
    assert not (tmp_path / "ran").exists()
