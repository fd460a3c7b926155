"""The HTTP API, with one module for each group of endpoints.

The names of the request and response classes are the published OpenAPI schema names, and must not change. Their
docstrings, and those of the endpoints, are published as descriptions.
"""
