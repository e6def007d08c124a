"""From planes to the blurs that might explain them."""
