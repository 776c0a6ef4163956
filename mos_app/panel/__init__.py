"""The listeners of a study: who gets a seat, and what becomes of it."""
