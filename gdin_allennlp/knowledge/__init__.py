"""An event such as "PersonX repels PersonY's attack" and a relation become a phrase."""

from gdin_allennlp.knowledge.comet import Comet
from gdin_allennlp.knowledge.learnt import LearntKnowledge
from gdin_allennlp.knowledge.overlay import Overlay
from gdin_allennlp.knowledge.regression import KnowledgeRegression
from gdin_allennlp.knowledge.retrieval import ConsensusRetrieval
from gdin_allennlp.knowledge.source import KnowledgeSource, Query

__all__ = [
    "Comet",
    "ConsensusRetrieval",
    "KnowledgeRegression",
    "KnowledgeSource",
    "LearntKnowledge",
    "Overlay",
    "Query",
]
