"""Pure decisions: frozen facts in, a decision and its reason out."""
