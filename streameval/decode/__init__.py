"""
Turns payloads into cells: one column for each wanted field.

It gives values no meaning, and is handed its schemas.
"""
