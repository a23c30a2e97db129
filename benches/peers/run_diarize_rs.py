"""Time any release of an engine, warm, on the WAV files in a folder. Prints as `run_senko.py` does."""

import json
import sys
import time
from pathlib import Path

import diarize_rs

paths = sorted(Path(sys.argv[1]).glob("*.wav"))
pipeline = diarize_rs.Pipeline.from_pretrained(sys.argv[2]).prewarm()
began = time.perf_counter()
results = list(map(pipeline, paths))
seconds = time.perf_counter() - began
turns = {result.name: [turn[:3] for turn in result] for result in results}
print(json.dumps({"seconds": seconds, "turns": turns}))
