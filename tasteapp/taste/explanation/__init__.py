"""Attributions of a rating, and the sentences that describe them."""
