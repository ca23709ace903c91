"""Reads a table's columns, dialogues, speakers and labels. `to_corpus.py` runs these steps."""
