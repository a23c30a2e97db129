"""Many recordings: folders, manifests, Ray and evaluation."""
