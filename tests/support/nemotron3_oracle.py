"""Nemotron 3 as transformers runs it, with weights given in the MLX layout."""

import numpy as np
import torch
import transformers

from nvidia_graphs import HEAD, HEAD_SIZE

_TOWER = "model.audio_tower"
_RENAMED = {
    "encoder.pre_encode.proj": f"{_TOWER}.embedder.projection",
    "encoder.embed_norm": f"{_TOWER}.input_layer_norm",
    "encoder.final_norm": f"{_TOWER}.layer_norm",
    "encoder.layers": f"{_TOWER}.layers",
    ".norm": ".layer_norm",
    "attn.out_proj": "self_attn.o_proj",
    "ffn.net.0": "mlp.fc1",
    "ffn.net.3": "mlp.fc2",
    f"{HEAD}.encoder_proj": "model.proj",
    f"{HEAD}.subpixel_upsample": "model.upsampler.conv",
    f"{HEAD}.first_hidden_to_hidden": "classifier.dense",
    f"{HEAD}.single_hidden_to_spks": "classifier.out_proj",
    f"{HEAD}.learnable_sil_emb": "silence_embeds",
}


class Oracle:
    def __init__(self, weights, size):
        config = transformers.Nemotron3DiarizationConfig(
            audio_config={
                "hidden_size": size.width,
                "intermediate_size": size.feed_forward,
                "num_hidden_layers": size.layers,
                "num_attention_heads": size.width // HEAD_SIZE,
            },
            head_config={"hidden_size": size.head_width, "audio_hidden_size": size.width},
        )
        self.model = transformers.Nemotron3DiarizationForAudioFrameClassification(config).eval()
        self.model.load_state_dict(dict(_state(weights)))
        extractor = transformers.NemotronAsrStreamingFeatureExtractor(feature_size=128)
        self.processor = transformers.Nemotron3DiarizationProcessor(extractor)

    @torch.inference_mode()
    def probabilities(self, preset, samples):
        """`[frames, 8]`, by the offline forward pass or by a streaming session."""
        logits = self._offline(samples) if preset == "offline" else self._live(preset, samples)
        return logits[0].sigmoid().numpy()

    def features(self, samples):
        """`[1, frames, 128]`, without the last frame, which the extractor masks."""
        inputs = self.processor(samples, sampling_rate=16_000, return_tensors="pt")
        return inputs["input_features"][:, : inputs["attention_mask"].sum()]

    def _offline(self, samples):
        return self.model(self.features(samples)).logits

    def _live(self, preset, samples):
        processor, cache, logits = self.processor, None, []
        processor.set_streaming_mode(preset)
        start, end = 0, processor.num_samples_first_audio_chunk
        while True:
            is_last = end > len(samples)
            inputs = processor(
                samples[start:end],
                sampling_rate=16_000,
                is_streaming=True,
                is_first_audio_chunk=not logits,
                is_last_audio_chunk=is_last,
                return_tensors="pt",
            )
            output = self.model(**inputs, speaker_cache=cache)
            cache = output.speaker_cache
            logits.append(output.logits)
            if is_last:
                return torch.cat(logits, dim=1)
            start = processor.audio_chunk_start(len(logits) * processor.num_mel_frames_per_step)
            end = start + processor.num_samples_per_audio_chunk


def _state(weights):
    for key, values in weights.items():
        for ours, theirs in _RENAMED.items():
            key = key.replace(ours, theirs)
        if "w_qkv" in key:
            for name, part in zip("qkv", np.split(values, 3), strict=True):
                yield key.replace("attn.w_qkv", f"self_attn.{name}_proj"), torch.from_numpy(part)
        else:
            yield key, torch.from_numpy(values.transpose(0, 2, 1) if values.ndim == 3 else values)
