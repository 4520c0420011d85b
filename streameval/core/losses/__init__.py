"""Keeps the record of events that were rejected, deleted or not yet read. Withholding is judged on it."""
