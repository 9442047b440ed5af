"""One run of Temporal's development server: its ports, its tuning and its process."""

import os
import random
import select
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from revsweep.engine.folder import LOOPBACK, Answer, Folder

_PORTS = range(20_000, 32_000)  # below the ephemeral range, so that no outgoing connection takes one
_PORT_RELEASE_SECONDS = 1.0
_STOP_SECONDS = 2.0

_PRAGMAS = ("journal_mode=WAL", "synchronous=NORMAL")
_DYNAMIC_CONFIG = {
    "matching.numTaskqueueReadPartitions": "1",
    "matching.numTaskqueueWritePartitions": "1",
    "frontend.enableServerVersionCheck": "false",  # it would call Temporal's makers
}

# Becomes the server, leaving behind a shell that kills it when standard input closes: however the keeper dies.
_ON_A_LIFELINE = 'exec 3<&0; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


class Server:
    def __init__(self, binary: Path, folder: Folder) -> None:
        self._folder = folder
        self._serving = False
        self.address = _choose_ports(Answer.read(folder.last_ports))
        _discard_half_made_database(folder)
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _ON_A_LIFELINE, "lifeline", binary, *_arguments(folder, self.address)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
            bufsize=0,
        )

    def watch(self, seconds: float) -> bool:
        """Wait that long, or until the server has news. False once it has exited."""
        assert self._process.stdout
        if select.select([self._process.stdout], [], [], seconds)[0]:
            output = self._process.stdout.read(65_536)
            if not output:
                return False
            # The banner follows binding. A port that merely accepts connections could be somebody else's.
            if not self._serving and str(self.address.port).encode() in output:
                self._folder.creating.unlink(missing_ok=True)
                self.address.write(self._folder.last_ports)
                self._serving = True
        return True

    @property
    def serving(self) -> bool:
        return self._serving

    def stop(self) -> None:
        with self._process:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)


def _arguments(folder: Folder, address: Answer) -> list[str]:
    return [
        "server",
        "start-dev",
        f"--ip={LOOPBACK}",
        f"--port={address.port}",
        f"--ui-port={address.ui_port}",
        f"--db-filename={folder.database.name}",  # relative, since SQLite's URI would misread a # or ? in the home
        "--log-level=error",
        *(f"--sqlite-pragma={pragma}" for pragma in _PRAGMAS),
        *(f"--dynamic-config-value={key}={value}" for key, value in _DYNAMIC_CONFIG.items()),
    ]


def _discard_half_made_database(folder: Folder) -> None:
    """Temporal creates its schema only in a file that does not exist, so one killed midway would never open."""
    if folder.creating.exists() or not folder.database.exists():
        folder.creating.touch()
        for part in folder.root.glob(f"{folder.database.name}*"):
            part.unlink()


def _choose_ports(last: Answer | None) -> Answer:
    """The ports of the last run where they are free, since connected users know no others."""
    if last:
        deadline = time.monotonic() + _PORT_RELEASE_SECONDS
        while not _is_free(last.port) and time.monotonic() < deadline:
            time.sleep(0.02)
    spare = filter(_is_free, random.sample(_PORTS, 200))
    wanted = (last.port, last.ui_port) if last else (0, 0)
    port, ui_port = (port if port and _is_free(port) else next(spare) for port in wanted)
    return Answer(port, ui_port)


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True
