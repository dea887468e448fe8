"""Drafts get their knowledge."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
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

    def asked(draft: Draft) -> Iterator[tuple[Relation, Query]]:
        for relation in relations:
            is_wanted = draft.event.person_of(relation) or detail.absent_people
            if is_wanted and draft.event.prompt and relation in draft.asked_as:
                yield relation, Query(draft.event.prompt, draft.asked_as[relation].value)

    drafts = [_completed(draft, source) for draft in drafts]
    queries = list(dict.fromkeys(query for draft in drafts for _, query in asked(draft)))
    given = source.weighted_answers(queries, detail.answers) if queries else []
    answers_to = dict(zip(queries, given, strict=True))
    events = []
    for draft in drafts:
        event, answers = draft.event, {}
        for relation, query in asked(draft):
            found = answers_to[query]
            if "PersonY" in query.event and "PersonX" not in query.event:
                # Nobody wants "to thank PersonX" for what a storm did.
                found = [answer for answer in found if "PersonX" not in answer.text]
            if said := phrase_answers(query.relation, found, *draft.characters):
                answers[relation.value] = said
        knowledge = {r: said[0].text for r, said in answers.items() if event.person_of(r)}
        answers = answers if detail.answers > 1 else {}
        events.append(replace(event, knowledge=knowledge, answers=answers))
    return events


def _completed(draft: Draft, source: KnowledgeSource) -> Draft:
    event = draft.event
    prompt = event.prompt and source.complete(event.prompt, event.text)
    return draft if prompt == event.prompt else replace(draft, event=replace(event, prompt=prompt))
