"""Imports everything that registers a name with AllenNLP."""

import gdin_allennlp.data.atomic_reader
import gdin_allennlp.data.flat_text
import gdin_allennlp.data.knowledge_match
import gdin_allennlp.data.loader
import gdin_allennlp.data.record_reader
import gdin_allennlp.data.scene_tokens
import gdin_allennlp.models.comet
import gdin_allennlp.models.gated_attention
import gdin_allennlp.models.gdin_mc
import gdin_allennlp.models.match_mc
import gdin_allennlp.models.sliding_window
import gdin_allennlp.modules.gdin
import gdin_allennlp.modules.plane
import gdin_allennlp.modules.scene_embedder
import gdin_allennlp.modules.word_vectors
import gdin_allennlp.predictors.choice
import gdin_allennlp.training.hold_out
import gdin_allennlp.training.optimizer  # noqa: F401
