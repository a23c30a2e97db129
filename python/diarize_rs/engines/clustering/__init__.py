"""The engines that segment, embed and cluster. They share one extractor."""
