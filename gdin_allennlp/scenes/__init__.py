"""A passage becomes a `Scene`: its events, roles, coreference and phrased knowledge."""

from gdin_allennlp.scenes.coreference import CoreferenceResolver
from gdin_allennlp.scenes.person import Person
from gdin_allennlp.scenes.restorer import SceneRestorer

__all__ = ["CoreferenceResolver", "Person", "SceneRestorer"]
