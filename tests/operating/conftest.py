import json
import os
import threading
from dataclasses import dataclass

import pytest

from revsweep.cli import app
from revsweep.contracts.failures import Fault


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def outcomes(self):
        return {pull["number"]: pull["outcome"] for pull in self.json["pull_requests"]}


@pytest.fixture
def cli(world, monkeypatch, capsys):
    """A command in this process, which spares its start-up. Commands run their own event loop, so tests are sync."""
    for name in os.environ.keys() - world.env.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in (world.env | {"LOGNAME": "ada"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(world.cwd)
    (world.cwd / "revsweep.toml").write_text("[publish]\nwrite_interval = 0\n")

    def run(*arguments):
        try:
            code, refusal = app(list(map(str, arguments)), standalone_mode=False) or 0, ""
        except Fault as fault:
            code, refusal = 2, str(fault)
        stdout, stderr = capsys.readouterr()
        return Result(code, stdout, stderr + refusal)

    return run


@pytest.fixture
def gate(world):
    """Holds every model call until it is set."""
    opened = threading.Event()
    world.model.script = lambda call: opened.wait(90) and None
    yield opened
    opened.set()


@pytest.fixture
def short_silence(monkeypatch):
    """A stopped worker counts as dead a little after its next sign of life was due."""
    monkeypatch.setattr("revsweep.store.campaigns._SILENCE", 1.0)
    monkeypatch.setattr("revsweep.activities.campaign._TICK", 0.2)
