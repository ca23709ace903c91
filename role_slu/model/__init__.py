"""The Keras graphs, and the batches that they read."""
