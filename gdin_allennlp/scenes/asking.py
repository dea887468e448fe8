"""Drafts get their knowledge."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from gdin_allennlp.knowledge import KnowledgeSource, Query
from gdin_allennlp.scenes.drafts import Draft
from gdin_allennlp.scenes.phrasing import phrase_answers
from gdin_allennlp.schema import Event, Relation


class Detail(NamedTuple):
    """How much of a scene is made. A model asks for what it reads."""

    answers: int = 5
    """The most for each relation. With 1, an event has only its sentences."""
    choices: bool = True
    absent_people: bool = False
    """Whether a role that nobody fills gets answers too, about "someone"."""


def ask(
    source: KnowledgeSource, relations: Sequence[Relation], drafts: Sequence[Draft], detail: Detail
) -> list[Event]:
    """Asks the source about each draft's prompt, and phrases its answers."""

    def asked(draft: Draft) -> Iterator[Query]:
        for relation in relations:
            if draft.event.person_of(relation) or (detail.absent_people and draft.event.prompt):
                yield Query(draft.event.prompt, relation.value)

    queries = list(dict.fromkeys(chain.from_iterable(map(asked, drafts))))
    given = source.weighted_answers(queries, detail.answers) if queries else []
    answers_to = dict(zip(queries, given, strict=True))
    events = []
    for draft in drafts:
        event, answers = draft.event, {}
        for query in asked(draft):
            if said := phrase_answers(query.relation, answers_to[query], *draft.characters):
                answers[query.relation] = said
        knowledge = {r: said[0].text for r, said in answers.items() if event.person_of(r)}
        answers = answers if detail.answers > 1 else {}
        events.append(replace(event, knowledge=knowledge, answers=answers))
    return events
