"""From planes and a blur to a verdict."""
