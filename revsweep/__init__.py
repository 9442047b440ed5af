"""A durable campaign engine for AI code review."""
