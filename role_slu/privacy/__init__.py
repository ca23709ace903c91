"""Replaces rare names and numbers before training, so that a saved model can't leak them."""
