"""Cuts whole turns into the units that coders label, for `--split`."""
