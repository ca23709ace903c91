"""Counts, coders' workbooks and agreement. Nothing here imports TensorFlow."""
