"""Looks at a sample of each topic, to judge a config (`check`) or to write one (`init`)."""
