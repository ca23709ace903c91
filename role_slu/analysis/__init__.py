"""Counts, annotators' workbooks and agreement. Nothing here imports TensorFlow."""
