"""Labelled cases, and how a reviewer is scored on them."""
