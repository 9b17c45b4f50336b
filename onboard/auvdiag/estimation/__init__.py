"""Filters and a bank of hypotheses. This is algebra alone: it knows no vehicle."""
