"""Records, scenes and predictions, and their JSON."""

from gdin_allennlp.schema.checks import Json, is_unicode, whole_number
from gdin_allennlp.schema.events import Answer, Event, Mention, Span
from gdin_allennlp.schema.prediction import Prediction
from gdin_allennlp.schema.record import UNLABELLED, Passage, Record, passage_text
from gdin_allennlp.schema.relations import RELATIONS, SOCIAL_RELATIONS, Relation
from gdin_allennlp.schema.scene import Origin, Scene

__all__ = [
    "RELATIONS",
    "SOCIAL_RELATIONS",
    "UNLABELLED",
    "Answer",
    "Event",
    "Json",
    "Mention",
    "Origin",
    "Passage",
    "Prediction",
    "Record",
    "Relation",
    "Scene",
    "Span",
    "is_unicode",
    "passage_text",
    "whole_number",
]
