"""Widgets and painting functions shared by several views."""
