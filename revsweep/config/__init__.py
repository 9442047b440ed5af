"""Settings from flags, variables and `revsweep.toml`; credentials from variables alone."""
