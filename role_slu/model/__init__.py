"""The Keras graphs, and the batches that they read.

A batch is a *stretch* of transcript: the utterances whose labels are wanted, together with every
earlier utterance that they read, in spoken order.
"""
