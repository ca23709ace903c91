"""Finds the files that paths stand for, and reads them as one table, whole or in chunks."""
