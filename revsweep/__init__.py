"""A durable campaign engine for AI code review."""

__all__ = ["Fault", "Plan", "Reason", "Report", "plan", "report", "run", "run_async"]


def __getattr__(name: str) -> object:
    """The Python API, imported on first use so that commands start quickly. `__init__.pyi` gives its types."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("revsweep.api"), name)
