"""Campaign, pull request, batch and review unit: deterministic stories of named steps."""
