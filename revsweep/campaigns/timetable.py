"""When a schedule fires, as people type it."""

import re
import zoneinfo
from dataclasses import dataclass
from datetime import timedelta

from pydantic import TypeAdapter, ValidationError
from temporalio.client import ScheduleIntervalSpec, ScheduleSpec

from revsweep.contracts.failures import Fault, Reason
from revsweep.contracts.values import Duration

CRON_ADVICE = 'Give minute, hour, day, month and weekday, in quotes, such as "0 6 * * MON-FRI".'
_CRON = re.compile(r"(?:[\w*/,?-]{1,200} ){4}[\w*/,?-]{1,200}|@(?:hourly|daily|weekly|monthly|yearly)", re.ASCII)
_YEAR = timedelta(days=366)
_SLACK = timedelta(minutes=1)


@dataclass(frozen=True)
class Timetable:
    when: str  # in words
    spec: ScheduleSpec
    catch_up: timedelta  # far enough back to hold the last firing that downtime swallowed


def timetable(*, every: str | None = None, cron: str | None = None, time_zone: str | None = None) -> Timetable:
    zone = _zone(time_zone)
    if every is not None and cron is None:
        interval = _interval(every)
        spec = ScheduleSpec(intervals=[ScheduleIntervalSpec(interval)], time_zone_name=zone)
        return Timetable(f"every {''.join(every.lower().split())}", spec, interval + _SLACK)
    if cron is not None and every is None:
        cron = " ".join(cron.lower().split())
        if not _CRON.fullmatch(cron):
            raise Fault(Reason.INVALID_INPUT, f"--cron {cron[:100]!r} is not a cron expression. {CRON_ADVICE}")
        return Timetable(f"cron {cron}", ScheduleSpec(cron_expressions=[cron], time_zone_name=zone), _YEAR)
    raise Fault(Reason.INVALID_INPUT, 'Say when with one of --every 15m and --cron "0 6 * * *".')


def _interval(text: str) -> timedelta:
    try:
        seconds = TypeAdapter[float](Duration).validate_python(text)
    except ValidationError:
        seconds = 0
    if seconds < 1 or seconds % 1:
        message = f"--every {text[:100]!r} is not an interval from 1s to ten years. Write it like 30s, 15m or 1h30m."
        raise Fault(Reason.INVALID_INPUT, message)
    return timedelta(seconds=seconds)


def _zone(name: str | None) -> str:
    if name is None:
        return "UTC"
    if zone := {each.lower(): each for each in zoneinfo.available_timezones()}.get(name.strip().lower()):
        return zone
    raise Fault(Reason.INVALID_INPUT, f"--time-zone {name[:100]!r} is unknown. Use a name such as Europe/Berlin.")
