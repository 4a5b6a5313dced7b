"""The libraries that the plain install lacks."""

import os

from ilcseg.errors import InputError

# Or ONNX Runtime reports on its use to its maker, from threads that would make a fork unsafe.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

try:
    import huggingface_hub
    import onnx
    import onnxruntime
    import safetensors.numpy
except ImportError as error:
    raise InputError(
        f"the preset accurate needs {error.name}; install it with: pip install 'ilcseg[accurate]'"
    ) from error

__all__ = ["huggingface_hub", "onnx", "onnxruntime", "safetensors"]
