"""A user's own knowledge source, in a package that other processes can import."""

import os

from gdin_allennlp import KnowledgeSource


@KnowledgeSource.register("logged")
class Logged(KnowledgeSource):
    """Writes down who asked about what. With no fingerprint, no cache hides a second asking."""

    def __init__(self, log: str):
        self._log = log

    def answer(self, queries):
        with open(self._log, "a") as log:
            log.writelines(f"{os.getpid()} {q.event}\n" for q in queries if q.relation == "xAttr")
        return ["kind" if query.relation == "xAttr" else None for query in queries]
