"""The `gdin` command."""
