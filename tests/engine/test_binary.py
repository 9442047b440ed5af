import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from revsweep.contracts.failures import Fault
from revsweep.engine.binary import ensure_temporal, find_temporal

# Stands in for the interpreter that runs the installer, whose third argument is the prefix.
INSTALLER = '#!/bin/sh\nPATH=/usr/bin:/bin\nmkdir -p "$3/bin"\ninstall /dev/null "$3/bin/temporal"\n'


@pytest.fixture
def installer(tmp_path, monkeypatch):
    for name in ("PATH", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    script = tmp_path / "python"
    script.touch(mode=0o755)
    monkeypatch.setattr(sys, "executable", str(script))
    return script


def test_rival_commands_install_once(installer, capsys):
    installer.write_text(INSTALLER)
    assert find_temporal() is None
    with ThreadPoolExecutor() as pool:
        paths = set(pool.map(lambda _: ensure_temporal(), range(4)))
    assert paths == {find_temporal()}
    assert capsys.readouterr().err.count("\n") == 1


def test_a_failed_install_leaves_no_program(installer):
    installer.write_text(INSTALLER + "echo 'connection lost' >&2; exit 1\n")
    with pytest.raises(Fault, match=r"connection lost.*on PATH"):
        ensure_temporal()
    assert find_temporal() is None
