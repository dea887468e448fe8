"""Registered models: their losses and metrics."""
