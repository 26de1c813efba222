"""The Universal Variability Language."""

from influence.formats.spaces.uvl.reader import read, recognises

__all__ = ["read", "recognises"]
