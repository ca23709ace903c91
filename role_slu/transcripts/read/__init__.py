"""Paths to a table, whole or in chunks."""
