"""End-to-end neural diarization (EEND) networks: Sortformer and Nemotron 3."""
