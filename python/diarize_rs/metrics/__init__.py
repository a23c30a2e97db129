"""How far a result is from a reference."""
