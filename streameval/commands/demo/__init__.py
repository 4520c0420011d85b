"""`streameval demo`: a daemon that watches a simulated fraud model on an embedded broker."""
