"""A pack as the model reads it.

Only a header starts with `#`: source always follows a line number or `|`, and what could break a line is escaped.
"""

import json
import re
from collections.abc import Collection, Iterable
from itertools import groupby

from revsweep.contracts.packs import Context, Excerpt, Pack
from revsweep.review.excerpts import Row, rows_of

LEGEND = (
    "Under each `## FILE` header, a row is a line number, a mark and the code: `+` added and `:` unchanged "
    "(numbered as in the new file), `-` removed (numbered as in the old file). "
    "`~` after the mark continues a long line, and `...` stands for lines that are not shown. "
    "Rows that start with `|`, under `## CONTEXT`, only explain the change and are not under review."
)
GAP = "...\n"

# Controls, line separators, and the invisible characters that make code read otherwise than it runs.
_UNSEEN = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")
_PLAIN_PATH = re.compile(r"[\w./@+\[\]-]+")


def render_pack(pack: Pack) -> str:
    return render_excerpts(pack.excerpts) + "".join(map(render_context, pack.context))


def only(pack: Pack, paths: Collection[str]) -> Pack:
    """Just these files' excerpts, and the context that explains them."""
    return pack.but(
        excerpts=tuple(excerpt for excerpt in pack.excerpts if excerpt.path in paths),
        context=tuple(context for context in pack.context if (context.explains or context.path) in paths),
    )


def render_excerpts(excerpts: Iterable[Excerpt]) -> str:
    return "".join(
        header + GAP.join("".join(map(render_row, rows_of(excerpt))) for excerpt in same_file)
        for header, same_file in groupby(excerpts, key=_header)
    )


def render_row(row: Row) -> str:
    mark = row.mark if row.changed else ":"
    return f"{row.line}{mark}{'~' if row.continued else ' '}{visible(row.text)}\n"


def render_context(context: Context) -> str:
    header = f"## CONTEXT {_name(context.path)} ({visible(context.why)}; not under review)\n"
    return header + "".join(f"|{visible(line)}\n" for line in context.lines)


def visible(text: str) -> str:
    return text if text.isprintable() else _UNSEEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _header(excerpt: Excerpt) -> str:
    status = f"renamed from {_name(excerpt.old_path)}" if excerpt.old_path else excerpt.status
    note = f"; {visible(excerpt.note)}" if excerpt.note else ""
    return f"## FILE {_name(excerpt.path)} ({status}{note})\n"


def _name(path: str) -> str:
    return path if _PLAIN_PATH.fullmatch(path) else visible(json.dumps(path, ensure_ascii=False))
