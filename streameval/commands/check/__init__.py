"""`streameval check`: runs a config on a sample of each topic, and reports what is wrong with it."""
