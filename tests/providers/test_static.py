import json

from revsweep.contracts.provider import SourceFile
from revsweep.contracts.settings import ModelSettings
from revsweep.providers.registry import connect
from tests.providers.services import REQUEST

TOKEN = "ghp_" + "u8Kq2ZrT7vXb4NmLp0Yc6HdJ3sWf9GaE1oRi"


async def review(*files):
    sources = tuple(SourceFile(path=path, text=text, changed_lines=changed) for path, text, changed in files)
    reply = await connect(ModelSettings(provider="static"), None).complete(REQUEST.but(sources=sources))
    return json.loads(reply.message.text)


def places(answer):
    return [(finding["path"], finding["line"], finding["lens"]) for finding in answer["findings"]]


async def test_it_reports_faults_on_changed_lines_and_no_style():
    code = "import os,sys\nprint(old)\nprint(new)\neval(input())\n"
    answer = await review(("../build/a b.py", code, (1, 3, 4)), ("notes.md", code, (3,)))
    assert places(answer) == [("../build/a b.py", 3, "correctness"), ("../build/a b.py", 4, "security")]
    assert [file["path"] for file in answer["files"]] == ["../build/a b.py", "notes.md"]


async def test_lines_are_counted_as_git_counts_them():
    answer = await review(("a.py", "a = 1\rb = 2\r\nprint(c)\r\n", (2,)))
    assert places(answer) == [("a.py", 2, "correctness")]


async def test_a_broken_file_is_one_finding():
    (finding,) = (await review(("a.py", "def f(:\n  ) ) )\n", (1, 2))))["findings"]
    assert finding["title"].startswith("Syntax error")


async def test_a_secret_is_reported_without_its_value():
    answer = await review(("a.py", f'keys = {{"{TOKEN}": 1, "{TOKEN}": 2}}\n', (1,)), ("old.txt", TOKEN + "\nx", (2,)))
    assert places(answer) == [("a.py", 1, "security"), ("a.py", 1, "correctness")]
    assert TOKEN not in json.dumps(answer)
