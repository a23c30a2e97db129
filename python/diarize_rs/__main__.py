"""`python -m diarize_rs`."""

from .cli import main

main()
