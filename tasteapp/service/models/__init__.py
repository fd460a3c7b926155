"""The statistical models. They take and return arrays, and use neither SQL nor HTTP.

`shape` is always (user count, item count). Row 0 of every item table is the unknown item, which also pads batches.
"""
