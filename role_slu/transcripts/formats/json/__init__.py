"""JSON: the file, the conversations in it, their messages, and the layouts that tools write."""
