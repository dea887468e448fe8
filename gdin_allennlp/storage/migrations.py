"""All that differs when an archive of an earlier format is loaded.

Format 1 has the weights and the settings of format 2 under the same names.
"""

from gdin_allennlp.storage import archive


def knowledge_is_a_mean(serialization_dir: str | None) -> bool:
    """In format 1, the `scene` embedder took the mean of a knowledge sentence's word pieces."""
    return serialization_dir is not None and archive.mark_or_check_version(serialization_dir) == 1
