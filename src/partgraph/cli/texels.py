"""Repeated elements within single images."""
