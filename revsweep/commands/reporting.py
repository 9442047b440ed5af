"""Delivering a report where the flags say."""

import os
from pathlib import Path
from typing import cast

from revsweep.commands.console import emit, say
from revsweep.commands.options import OutputFlags
from revsweep.contracts.failures import Fault, Reason
from revsweep.contracts.report import Report
from revsweep.output.formats import Format, render

_FORMATS = {"text": "text", "markdown": "markdown", "md": "markdown", "json": "json", "html": "html", "sarif": "sarif"}


def chosen_format(flags: OutputFlags) -> Format:
    """By flag, else by the ending of the output file. Call it early: it raises on a mistake."""
    named = flags.format and flags.format.strip().lower()
    if named and named not in _FORMATS:
        raise Fault(Reason.INVALID_INPUT, f"--format {flags.format} is unknown. Use text, markdown, json or html.")
    if flags.json and named not in (None, "json"):
        raise Fault(Reason.INVALID_INPUT, f"--json and --format {named} contradict each other. Give one.")
    ending = flags.output.suffix.lower().removeprefix(".") if flags.output else ""
    return cast(Format, "json" if flags.json else _FORMATS.get(named or ending, "text"))


def deliver(report: Report, flags: OutputFlags) -> bool:
    """False if a file could not be written. The report is then printed, so that nothing is lost."""
    format = chosen_format(flags)
    saved = flags.output is not None and _write(flags.output, render(report, format))
    if flags.json or (flags.output and not saved) or (not flags.output and format != "text"):
        emit(render(report, format))
    else:
        from rich.console import Console

        from revsweep.output.text import print_report

        print_report(report, Console())
    sarif_saved = flags.sarif is None or _write(flags.sarif, render(report, "sarif"))
    return sarif_saved and (saved or flags.output is None)


def _write(path: Path, text: str) -> bool:
    try:
        path.expanduser().write_text(text, encoding="utf-8")
    except OSError as error:
        say(f"revsweep: cannot write {path} ({os.strerror(error.errno or 0)}). `revsweep report last` writes it again.")
        return False
    return True
