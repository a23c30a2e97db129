"""Where model files come from, and where what we derive from them is kept."""
