"""The interface of every knowledge source."""

from collections.abc import Sequence
from typing import NamedTuple

from allennlp.common import Registrable


class Query(NamedTuple):
    event: str
    relation: str


class KnowledgeSource(Registrable):
    """Answers in ATOMIC's manner: "to protect himself", "gets hurt", "brave"."""

    default_implementation = "retrieval"

    def answer(self, queries: Sequence[Query]) -> list[str | None]:
        """The best answer to each query, or None where there is none."""
        raise NotImplementedError

    def fingerprint(self) -> str | None:
        """Text that changes whenever the answers would. With None, scenes are not cached."""
        return None
