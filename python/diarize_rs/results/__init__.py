"""The immutable values that engines return. Their `load` and `to_*` methods call up into `formats`."""
