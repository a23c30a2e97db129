"""Time senko, warm, on the WAV files in a folder. Prints its seconds and its turns as JSON."""

import json
import sys
import time
from pathlib import Path

import senko

paths = sorted(Path(sys.argv[1]).glob("*.wav"))
diarizer = senko.Diarizer(device="cpu", warmup=True, quiet=True)
diarizer.diarize(str(paths[0]), generate_colors=False)
began = time.perf_counter()
results = {path.stem: diarizer.diarize(str(path), generate_colors=False) for path in paths}
seconds = time.perf_counter() - began
turns = {
    name: [
        (float(turn["start"]), float(turn["end"]), turn["speaker"])
        for turn in result["raw_segments"]
    ]
    for name, result in results.items()
}
print(json.dumps({"seconds": seconds, "turns": turns}))
