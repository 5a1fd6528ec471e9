"""Inference calls in TF Serving's protocol, "tf", and in KServe's and Triton's, "kserve".

client = tw.serving.Client("127.0.0.1:8001", protocol="kserve")
scores = client.predict("resnet", {"image": array}, timeout=5)["scores"]
"""

from .._descriptions import Envelope, Metadata, TensorSpec
from ._client import Client, Outputs
from ._messages import make_request, make_response, read_request, read_response

__all__ = [
    "Client",
    "Envelope",
    "Metadata",
    "Outputs",
    "TensorSpec",
    "make_request",
    "make_response",
    "read_request",
    "read_response",
]
