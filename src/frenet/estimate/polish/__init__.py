"""The polish of a shake by maximum likelihood."""
