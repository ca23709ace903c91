"""A reader for each file format. `read/sources.py` says which of them opens a file."""
