"""Ratings and side tables that were made elsewhere."""
