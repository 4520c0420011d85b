"""The running process. Each monitor has a thread, and only that thread adds to it."""
