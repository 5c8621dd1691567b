"""Quantization, ONNX and the device's model file."""
