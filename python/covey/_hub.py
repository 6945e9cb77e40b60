"""Fetches pretrained weights into the Hugging Face cache."""

import importlib
import importlib.util


def download(name: str) -> None:
    """Does nothing without huggingface_hub: the error that follows says how to get both."""
    if importlib.util.find_spec("huggingface_hub") is None:
        return
    hub = importlib.import_module("huggingface_hub")
    for file in ("config.json", "model.safetensors"):
        hub.hf_hub_download(name, file)
