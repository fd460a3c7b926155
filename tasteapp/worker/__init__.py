"""The worker process, which maintains the read model and the ratings."""
