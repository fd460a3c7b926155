"""Produces the trained weights in resources/."""
