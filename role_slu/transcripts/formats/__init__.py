"""One reader for each format. `read/sources.py` says which of them opens a file."""
