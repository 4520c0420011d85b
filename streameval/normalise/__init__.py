"""
Turns cells into classes, ids, times and slices.

Every format passes through here, so all give the same result.
"""
