"""Passages become scenes."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Optional

from allennlp.common import FromParams
from more_itertools import constrained_batches
from spacy.language import Language

from gdin_allennlp.errors import MissingResourceError, SettingsError
from gdin_allennlp.knowledge import ConsensusRetrieval, KnowledgeSource, Query
from gdin_allennlp.scenes import lexicon, parsing
from gdin_allennlp.scenes.characters import Character, name_characters
from gdin_allennlp.scenes.coreference import CoreferenceResolver
from gdin_allennlp.scenes.coreference_rules import RuleResolver
from gdin_allennlp.scenes.person import Person
from gdin_allennlp.scenes.persons import find_persons
from gdin_allennlp.scenes.phrasing import phrase
from gdin_allennlp.scenes.prompts import write_event
from gdin_allennlp.scenes.roles import assign_roles
from gdin_allennlp.schema import (
    RELATIONS,
    SOCIAL_RELATIONS,
    Event,
    Mention,
    Passage,
    Record,
    Scene,
    check_events,
    passage_text,
)
from gdin_allennlp.storage import pins
from gdin_allennlp.storage.cache import Cache, digest, digest_files

_PACKAGE = Path(__file__).parents[1]
_CHARACTERS_AT_ONCE = 40_000
"""How much is restored between two writes to the cache."""


def _rules_version() -> str:
    """A digest of the code and the word lists that find people and phrase knowledge."""
    patterns = ("scenes/**/*.py", "scenes/words/*.txt", "knowledge/grammar.py")
    return digest_files(path for pattern in patterns for path in _PACKAGE.glob(pattern))


@dataclass(frozen=True)
class _Draft:
    """An event that waits for its knowledge."""

    event: Event
    prompt: str
    x: Character | None
    y: Character | None


class SceneRestorer(FromParams):
    """Finds a passage's events, roles and coreference, and asks `knowledge` about each event.

    `person_nouns` adds singular nouns that mean a person. With no `relations`, scenes have no
    knowledge. Models load on first use, and not at all for passages that the cache has.
    """

    def __init__(
        self,
        *,
        knowledge: Optional[KnowledgeSource] = None,
        coreference: Optional[CoreferenceResolver] = None,
        relations: Optional[list[str]] = None,
        spacy_model: str = "en_core_web_sm",
        person_nouns: Optional[list[str]] = None,
        serialization_dir: Optional[str] = None,
    ) -> None:
        self.relations = RELATIONS if relations is None else tuple(relations)
        if unknown := [name for name in self.relations if name not in SOCIAL_RELATIONS]:
            raise SettingsError(
                f'"relations" has {unknown[0]}, which is none of {", ".join(SOCIAL_RELATIONS)}.'
            )
        self.knowledge = knowledge or ConsensusRetrieval(serialization_dir=serialization_dir)
        self._coreference = coreference or RuleResolver()
        self._spacy_model = spacy_model
        self._nouns = lexicon.person_nouns(person_nouns or ())
        self._cache = Cache()
        if serialization_dir:
            pins.record_or_compare(serialization_dir, self._versions())

    def _versions(self) -> dict[str, str]:
        versions = {
            "the scene rules": _rules_version()[:8],
            "the relations": " ".join(self.relations),
        }
        with suppress(MissingResourceError):  # Stored scenes need no spaCy model.
            versions["the spaCy model"] = parsing.pipeline_version(self._spacy_model)
            versions["the coreference resolver"] = self._coreference.fingerprint() or "unknown"
        return versions

    def restore(self, passage: str | Sequence[str]) -> Scene:
        """A list of sentences gives one event each."""
        record = Record.from_json({"passage": passage}, needs_choices=False)
        return self._restore_all([record])[0]

    def add_scenes(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records in order, in batches. One that has a scene keeps it."""
        for batch in constrained_batches(
            records, _CHARACTERS_AT_ONCE, get_len=lambda record: len(record.text), strict=False
        ):
            scenes = iter(self._restore_all([r for r in batch if r.scene is None]))
            yield from (r if r.scene is not None else r.with_scene(next(scenes)) for r in batch)

    def _restore_all(self, records: Sequence[Record]) -> list[Scene]:
        if not records:
            return []
        passages = [record.passage for record in records]
        origins = {record.passage: record.origin for record in reversed(records)}
        keys = {passage: digest(self._fingerprint, passage) for passage in passages}
        stored = self._cache.get(keys.values()) if self._fingerprint else {}
        scenes = {
            passage: Scene.from_json(json.loads(stored[key]), passage_text(passage))
            for passage, key in keys.items()
            if key in stored
        }
        if new := [passage for passage in keys if passage not in scenes]:
            scenes.update(zip(new, self._make_scenes(new, origins), strict=True))
            if self._fingerprint:
                self._cache.put({keys[p]: json.dumps(scenes[p].to_json()).encode() for p in new})
        return [scenes[passage] for passage in passages]

    @cached_property
    def _fingerprint(self) -> str | None:
        knowledge = self.knowledge.fingerprint() if self.relations else "none"
        coreference = self._coreference.fingerprint()
        if knowledge is None or coreference is None:
            return None
        return digest(
            _rules_version(),
            digest_files([*_PACKAGE.glob("knowledge/*.py"), _PACKAGE / "schema.py"]),
            [version(library) for library in ("spacy", "lemminflect", "transformers")],
            parsing.pipeline_version(self._spacy_model),
            [type(part).__qualname__ for part in (self.knowledge, self._coreference)],
            [knowledge, coreference, self.relations, sorted(self._nouns)],
        )

    @cached_property
    def _pipeline(self) -> Language:
        pipeline = parsing.load_pipeline(self._spacy_model)
        if not any("token.dep" in pipeline.get_pipe_meta(n).assigns for n in pipeline.pipe_names):
            raise SettingsError(f"The spaCy model {self._spacy_model} has no dependency parser.")
        return pipeline

    def _make_scenes(
        self, passages: Sequence[Passage], origins: Mapping[Passage, str]
    ) -> list[Scene]:
        parses = parsing.parse(self._pipeline, passages)
        for passage, parse in zip(passages, parses, strict=True):
            check_events(len(parse.events), f'{origins[passage]}: "passage"')
        drafts = [list(self._draft(parse)) for parse in parses]
        queries = list(dict.fromkeys(q for ds in drafts for d in ds for q in self._queries(d)))
        answers = dict(zip(queries, self.knowledge.answer(queries), strict=True)) if queries else {}

        def finish(draft: _Draft) -> Event:
            sentences = {
                query.relation: phrase(query.relation, answers[query] or "", draft.x, draft.y)
                for query in self._queries(draft)
            }
            return replace(draft.event, knowledge={r: s for r, s in sentences.items() if s})

        return [Scene(tuple(map(finish, events))) for events in drafts]

    def _queries(self, draft: _Draft) -> list[Query]:
        return [
            Query(draft.prompt, relation)
            for relation in self.relations
            if (draft.x if relation.startswith("x") else draft.y)
        ]

    def _draft(self, parse: parsing.Parse) -> Iterator[_Draft]:
        persons = find_persons(parse.doc, self._nouns)
        numbers: dict[object, int] = {}
        clusters = zip(persons, self._coreference.resolve(parse.doc, persons), strict=True)
        entities = {person: numbers.setdefault(key, len(numbers)) for person, key in clusters}
        characters = name_characters(persons, entities)
        starting_at: dict[int, list[Person]] = {}
        for person in persons:
            starting_at.setdefault(person.words.start, []).append(person)
        public: dict[int, int] = {}  # Entities count from 0 in the order that they take a role.

        def mention(person: Person | None) -> Mention | None:
            if person is None:
                return None
            start, end = parse.span(person.words)
            name, number = characters[entities[person]].name, entities[person]
            number = public.setdefault(number, len(public))
            return Mention(parse.text[start:end], (start, end), name, number)

        for (start, end), sentence in parse.events:
            present = [person for token in sentence for person in starting_at.get(token.i, ())]
            roles = assign_roles(sentence, present, entities)
            yield _Draft(
                Event(
                    parse.text[start:end], (start, end), mention(roles[0]), mention(roles[1]), {}
                ),
                write_event(sentence, present, entities, *roles),
                *(characters[entities[role]] if role else None for role in roles),
            )
