"""Model inputs, computed per recording from listens, opinions, tags and audio."""
