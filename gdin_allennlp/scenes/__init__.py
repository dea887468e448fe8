"""A passage becomes a `Scene`: its events, roles, coreference and phrased knowledge."""

from gdin_allennlp.scenes.coreference.resolver import CoreferenceResolver
from gdin_allennlp.scenes.mentions.person import Person
from gdin_allennlp.scenes.restorer import SceneRestorer

__all__ = ["CoreferenceResolver", "Person", "SceneRestorer"]
