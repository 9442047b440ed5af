"""The vocabulary: frozen models, lifecycle rules and the protocols that adapters satisfy."""
