"""Matching graphs of regions (Ahuja and Todorovic, section 4.1)."""
