"""Imports other programs' libraries and listening histories, and Tasteapp exports."""
