"""What every report shares: figures as text, tables, plots, and the HTML page around them."""
