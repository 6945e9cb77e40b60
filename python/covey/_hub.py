"""Fetches pretrained networks into the Hugging Face cache."""

import importlib
import importlib.util

_SETTINGS = ["*.json", "vocab.txt"]


def _fetch(name: str, patterns: list[str]) -> None:
    """Does nothing without huggingface_hub: the error that follows says how to get both."""
    if importlib.util.find_spec("huggingface_hub") is not None:
        importlib.import_module("huggingface_hub").snapshot_download(name, allow_patterns=patterns)


def download(name: str) -> None:
    _fetch(name, [*_SETTINGS, "*model*.safetensors"])


def download_tokenizer(name: str) -> None:
    _fetch(name, _SETTINGS)
