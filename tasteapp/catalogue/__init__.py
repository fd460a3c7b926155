"""The columnar read model of the library, and its search."""
