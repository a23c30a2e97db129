"""The engines: each runs its networks over blocks of samples and calls the core for the rest."""
