"""Results as text, Markdown and HTML. It is handed plain values, and computes no score."""
