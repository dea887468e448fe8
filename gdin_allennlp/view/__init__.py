"""Scenes and predictions as pictures and pages. They load nothing and run no script."""
