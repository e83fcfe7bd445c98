"""Browsing and correcting what was learned."""
