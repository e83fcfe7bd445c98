"""Candidates, scoring, selection and outlines (Ahuja and Todorovic, section 5)."""
