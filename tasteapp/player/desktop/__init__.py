"""MPRIS and desktop notifications."""
