"""The SavedModel and its clients. Importing this package doesn't import TensorFlow."""
