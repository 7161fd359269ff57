"""The host's side of a model that reads text: characters to token vectors, and logits to events."""

from cee_model.text.folder import load_text_model, save_text_model
from cee_model.text.labels import Event
from cee_model.text.model import TextModel

__all__ = ["Event", "TextModel", "load_text_model", "save_text_model"]
