"""From bytes to columns: formats yield raw cells, and one normaliser gives them meaning."""
