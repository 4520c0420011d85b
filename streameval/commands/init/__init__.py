"""`streameval init`: writes a config by guessing from a sample of each topic."""
