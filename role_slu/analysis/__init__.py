"""Counts, transitions and review workbooks. Nothing here imports TensorFlow."""
