"""The binary task: one positive class against one negative, with or without scores."""
