"""Decoding, and the attributes of recordings and scores."""
