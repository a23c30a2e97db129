"""Enrol each reader from another sitting, and name the speakers of `simulated`.

A stranger is a reader who was never enrolled, or, in a second round, each enrolled reader with
their own voice taken out of the library.
"""

import diarize_rs
from common import DATA, recordings
from diarize_rs import Diarization, name_speakers


def main():
    pipeline = diarize_rs.Pipeline.from_pretrained()
    voices = {
        path.parent.name: pipeline.voice(path) for path in sorted(DATA.glob("voices/*/other.opus"))
    }
    cases = [
        (Diarization.load(path.with_suffix(".rttm")), pipeline(path))
        for path in recordings(DATA / "simulated")
    ]
    for threshold in (0.5, 0.55, 0.6, 0.65, 0.7):
        rightly, wrongly = [], []
        for reference, result in cases:
            labels = diarize_rs.score(reference, result).mapping
            for speaker, seconds in reference.talk_time().items():
                reader, label = "".join(filter(str.isdigit, speaker)), labels.get(speaker)

                def name_in(library, label=label, result=result, threshold=threshold):
                    named = name_speakers(result, library, threshold).result
                    return label and named.speakers[result.speakers.index(label)]

                if reader in voices and seconds >= 10:
                    rightly.append(name_in(voices) == reader)
                if label:
                    wrongly.append(
                        name_in({name: voice for name, voice in voices.items() if name != reader})
                        != label
                    )
        print(
            f"threshold {threshold}: {sum(rightly)} of {len(rightly)} named rightly, "
            f"{sum(wrongly)} of {len(wrongly)} strangers named"
        )


if __name__ == "__main__":
    main()
