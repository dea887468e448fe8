"""Files, the cache, what an archive carries, and models from the hub."""
