"""Pretrained weights, read without PyTorch.

Word vectors need no TensorFlow, so `role_slu.pretrained.transformer` is not imported here.
"""

from role_slu.pretrained.vectors import word_vectors

__all__ = ["word_vectors"]
