"""Pieces that every protocol needs to phrase a request or read a reply."""

import math
from typing import Any

import orjson

from revsweep.contracts.provider import ModelRequest, ToolCall

# What picking a reply apart raises when it has another shape. Pydantic's and orjson's errors are ValueErrors.
WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError)


def system_with_schema(request: ModelRequest) -> str:
    """The system prompt for a service that does not show the model the schema itself."""
    schema = orjson.dumps(request.answer_schema).decode()
    return f"{request.system}\n\nGive your final answer as one JSON object that fits this JSON Schema:\n{schema}"


def may_use_tools(request: ModelRequest) -> bool:
    return bool(request.tools) and request.may_call_tools


def arguments_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else orjson.dumps(arguments or {}).decode()


def arguments_object(call: ToolCall) -> dict[str, Any]:
    """For protocols that cannot carry broken arguments. The tool's result has told the model what was wrong."""
    try:
        arguments = orjson.loads(call.arguments)
    except orjson.JSONDecodeError:
        return {}
    return arguments if isinstance(arguments, dict) else {}


def pick(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def amount(value: Any, *path: str) -> float | None:
    """A reported figure, or None: a good answer is not thrown away over odd accounting."""
    number = pick(value, *path)
    return number if type(number) in (int, float) and 0 <= number < math.inf else None


def count(value: Any, *path: str) -> int | None:
    number = amount(value, *path)
    return None if number is None else int(number)


def total(base: int | None, *extras: int | None) -> int | None:
    return None if base is None else base + sum(extra or 0 for extra in extras)
