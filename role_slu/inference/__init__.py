"""Applies a trained model to a corpus, to a user's table, or to a live conversation."""
