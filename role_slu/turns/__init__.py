"""Prepares a recording for a model: cuts whole turns into units, and predicts speakers' roles."""
