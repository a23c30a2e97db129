"""What is done with a result's speakers: their voices, names, words and audio."""
