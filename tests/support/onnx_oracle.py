"""The two ONNX files as they stand, with none of the package's own graph work or pooling."""

import kaldi_native_fbank
import numpy as np
import onnx
from onnx import numpy_helper

from ml_program import run_onnx


class Oracle:
    def __init__(self, models):
        model = onnx.load(models / "embedding.onnx")
        last = [node for node in model.graph.node if node.op_type == "Relu"][-1].output[0]
        model.graph.output.append(onnx.ValueInfoProto(name=last))
        head = next(node for node in model.graph.node if node.op_type == "Gemm").input[1:]
        stored = {tensor.name: tensor for tensor in model.graph.initializer}
        self._weight, self._bias = (numpy_helper.to_array(stored[name]) for name in head)
        self._last, self._embedder = last, run_onnx(model.SerializeToString())[1]
        self._segmenter = run_onnx((models / "segmentation.onnx").read_bytes())[1]

    def scores(self, windows):
        return self._segmenter({"input_values": windows})["logits"]

    def trunk(self, features):
        image = self._embedder({"feats": features[None]})[self._last]
        return image.reshape(2560, -1).T

    def features(self, samples):
        options = kaldi_native_fbank.FbankOptions()
        options.frame_opts.dither, options.frame_opts.window_type = 0, "hamming"
        options.mel_opts.num_bins = 80
        bank = kaldi_native_fbank.OnlineFbank(options)
        bank.accept_waveform(16000, (samples * 32768).tolist())
        frames = np.float32([bank.get_frame(at) for at in range(bank.num_frames_ready)])
        return frames - frames.mean(axis=0)

    def embed(self, features, masks):
        """An embedding for each mask; NaN for an empty one."""
        steps = self.trunk(features)
        rows = []
        for mask in masks:
            heard = steps[mask[np.arange(len(steps)) * len(mask) // len(steps)] > 0]
            mean = heard.sum(axis=0) / max(len(heard), 1)
            variance = np.square(heard - mean).sum(axis=0) / max(len(heard) - 1, 1)
            row = self._weight @ np.concatenate([mean, np.sqrt(variance)]) + self._bias
            rows.append(row if mask.any() else row * np.nan)
        return np.float32(rows)
