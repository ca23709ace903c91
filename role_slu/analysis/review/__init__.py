"""What `sheet` and `review` give: a workbook for a coder."""
