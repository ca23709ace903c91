"""From checked corpora to a trained, calibrated model."""
