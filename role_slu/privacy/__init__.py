"""Keeps what few callers said out of everything that training writes. It needs no TensorFlow."""
