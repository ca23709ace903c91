"""The model folder, its manifest, card and migrations."""
