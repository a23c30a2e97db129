"""The networks: their tensor contracts, and their preparation for each runtime."""
