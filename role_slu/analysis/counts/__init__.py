"""What `analyse` gives: counts, comparisons, ratios and transitions."""
