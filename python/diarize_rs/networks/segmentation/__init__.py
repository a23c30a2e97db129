"""The segmenter: its contract in `network`, and its form for each runtime."""
