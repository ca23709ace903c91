"""The model folder: its files, its model card, and the formats of earlier releases."""
