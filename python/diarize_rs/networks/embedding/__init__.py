"""The embedder: its contract in `network`, and its form for each runtime."""
