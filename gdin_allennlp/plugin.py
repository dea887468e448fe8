"""Imports everything that registers a name with AllenNLP."""

import gdin_allennlp.data.atomic_reader
import gdin_allennlp.knowledge
import gdin_allennlp.models.comet  # noqa: F401
