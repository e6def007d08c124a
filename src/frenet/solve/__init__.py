"""From planes and a blur to sharp planes."""
