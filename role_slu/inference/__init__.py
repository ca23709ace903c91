"""From a network to predictions, the user's table and live conversations."""
