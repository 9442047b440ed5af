"""Looking inside Temporal's histories."""

from google.protobuf.message import Message
from temporalio.api.common.v1 import Payload


def parts(message):
    """The message, and every message inside it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            inner = [value] if isinstance(value, Message) else value.values() if hasattr(value, "values") else value
            for each in inner:
                if isinstance(each, Message):
                    yield from parts(each)


def payloads(message):
    return [part for part in parts(message) if isinstance(part, Payload)]
