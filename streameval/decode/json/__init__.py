"""Decodes JSON. Only a JSON library ever reads its structure."""
