"""Telling which mentions are one person."""
