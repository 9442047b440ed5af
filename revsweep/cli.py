"""The command line. Commands import the engine only once they run, so that `--help` answers at once."""

import gc
import io
import os
import sys
from typing import Annotated, NoReturn

import typer

from revsweep.commands import evaluate, inspect, operate, replay, review, rules, run, schedule, setup

app = typer.Typer(
    help="Review every open pull request with a model, and finish the job whatever happens.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

for family in (run, review, operate, schedule, inspect, replay, setup, evaluate, rules):
    family.register(app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"revsweep {version('revsweep')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> NoReturn:
    gc.set_threshold(50_000, 20, 20)  # by default the collector keeps rescanning the imports' long-lived objects
    code: object = 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a locale that lacks a character must not lose the report
    try:
        app(prog_name="revsweep")
    except SystemExit as stop:
        code = stop.code
    except Exception as error:
        from revsweep.commands.console import explain

        explain(error)
        code = 2
    _leave(code if isinstance(code, int) else 0 if code is None else 2)


def _leave(code: int) -> NoReturn:
    """All that matters is stored. Do not wait for a thread that is still stuck on a stalled host."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code)
