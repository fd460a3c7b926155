"""The Trends view and its charts of listening history."""
