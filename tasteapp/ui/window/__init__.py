"""The main window, its start-up and the composition of its features."""
