"""Paths and URIs behind one type, with writes that appear whole or not at all."""

from a3c.storage.location import Location
from a3c.storage.outbox import Outbox
from a3c.storage.store import StoredFile

__all__ = ["Location", "Outbox", "StoredFile"]
