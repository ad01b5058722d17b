"""The office as tools for a model."""
