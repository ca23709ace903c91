"""A small corpus to try things on. It is synthetic and model-labelled: quote no score from it."""

from role_slu.sample.conversations import sample_transcripts

__all__ = ["sample_transcripts"]
