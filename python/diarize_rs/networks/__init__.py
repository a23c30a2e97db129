"""A folder for each network. Modules that import `onnx` are slow to load, so they wait for a first use."""
