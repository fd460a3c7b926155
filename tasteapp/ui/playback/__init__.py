"""The transport bar, the queue, the history and desktop integration."""
