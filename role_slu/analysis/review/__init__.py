"""The workbooks that `sheet` and `review` write for an annotator to fill in."""
