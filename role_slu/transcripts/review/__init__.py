"""Coders' workbooks to labels."""
