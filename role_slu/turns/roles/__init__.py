"""Tells speakers' roles from their words, for `--guess-roles` and the stop on swapped names."""
