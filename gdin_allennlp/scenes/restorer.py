"""Records get their scenes."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Optional

from allennlp.common import FromParams, Params
from more_itertools import constrained_batches, unique_everseen
from spacy.language import Language

from gdin_allennlp.errors import MissingResourceError, SettingsError
from gdin_allennlp.knowledge import ConsensusRetrieval, KnowledgeSource, LearntKnowledge
from gdin_allennlp.scenes import lexicon, parsing
from gdin_allennlp.scenes.asking import Detail, ask
from gdin_allennlp.scenes.coreference.linking import Member, find_cast
from gdin_allennlp.scenes.coreference.resolver import CoreferenceResolver
from gdin_allennlp.scenes.coreference.rules import RuleResolver
from gdin_allennlp.scenes.drafts import Draft, Drafter
from gdin_allennlp.schema import (
    RELATIONS,
    Event,
    Origin,
    Passage,
    Record,
    Relation,
    Scene,
    passage_text,
)
from gdin_allennlp.schema.checks import check_events
from gdin_allennlp.storage import migrations, pins
from gdin_allennlp.storage.cache import Cache, digest, digest_files

_PACKAGE = Path(__file__).parents[1]
_CHARACTERS_AT_ONCE = 40_000
"""How much is restored between two writes to the cache."""

if TYPE_CHECKING:
    _Knowledge = KnowledgeSource | dict[str, Any] | None
    _Coreference = CoreferenceResolver | dict[str, Any] | None
else:  # Given a union, AllenNLP would hide the error in a config's settings.
    _Knowledge, _Coreference = Optional[KnowledgeSource], Optional[CoreferenceResolver]


class SceneRestorer(FromParams):
    """Finds a passage's events, roles and coreference, and asks `knowledge` about each event.

    `knowledge` and `coreference` are objects, or the settings that a config has for them.
    `person_nouns` adds singular nouns that mean a person. With no `relations`, scenes have no
    knowledge. Models load on first use, and not at all for passages that the cache has.
    """

    def __init__(
        self,
        *,
        knowledge: _Knowledge = None,
        coreference: _Coreference = None,
        relations: Optional[list[str]] = None,
        spacy_model: str = "en_core_web_sm",
        person_nouns: Optional[list[str]] = None,
        serialization_dir: Optional[str] = None,
    ) -> None:
        try:
            self.relations = RELATIONS if relations is None else tuple(map(Relation, relations))
        except ValueError as error:
            raise SettingsError(f'"relations": {error}. They are {", ".join(Relation)}.') from None
        if isinstance(knowledge, dict):
            settings = Params(knowledge).duplicate()
            knowledge = KnowledgeSource.from_params(settings, serialization_dir=serialization_dir)
        if isinstance(coreference, dict):
            coreference = CoreferenceResolver.from_params(Params(coreference).duplicate())
        is_old = knowledge is None and migrations.default_is_retrieval(serialization_dir)
        default = ConsensusRetrieval if is_old else LearntKnowledge
        self.knowledge: Any = knowledge or default(serialization_dir=serialization_dir)
        self.coreference: Any = coreference or RuleResolver()
        self.spacy_model = spacy_model
        self._nouns = lexicon.person_nouns(tuple(person_nouns or ()))
        self._cache = Cache()
        if serialization_dir:
            versions = {"the scene rules": self._rules, "the relations": " ".join(self.relations)}
            with suppress(MissingResourceError):  # Stored scenes need no spaCy model.
                versions["the spaCy model"] = parsing.pipeline_version(spacy_model)
                versions["the coreference resolver"] = self.coreference.fingerprint() or "unknown"
            pins.record_or_compare(serialization_dir, versions)

    def restore(self, passage: str | Sequence[str], detail: Detail | None = None) -> Scene:
        """A list of sentences gives one event each."""
        record = Record.from_json({"passage": passage}, needs_choices=False)
        return self._passages([record], detail or Detail())[record.passage]

    def add_scenes(
        self, records: Iterable[Record], detail: Detail | None = None
    ) -> Iterator[Record]:
        return chain.from_iterable(self.in_batches(records, detail or Detail()))

    def in_batches(self, records: Iterable[Record], detail: Detail) -> Iterator[list[Record]]:
        """The records in order. One that has a scene keeps it, and gains only choices it lacks."""
        scenes: dict[Passage, Scene] = {}
        for batch in constrained_batches(records, _CHARACTERS_AT_ONCE, get_len=_size, strict=False):
            # A passage's questions may go on from the last batch.
            scenes = {r.passage: scenes[r.passage] for r in batch if r.passage in scenes}
            new = [r for r in batch if r.scene is None and r.passage not in scenes]
            scenes |= self._passages(new, detail)
            ready = [r if r.scene else r.with_scene(scenes[r.passage]) for r in batch]
            yield self._with_choices(ready, detail) if detail.choices else ready

    def _passages(self, records: Sequence[Record], detail: Detail) -> dict[Passage, Scene]:
        def draft(record: Record, parse: parsing.Parse) -> list[Draft]:
            check_events(len(parse.events), f'{record.origin}: "passage"')
            return list(Drafter(parse, self._nouns, self.coreference).events())

        firsts = list(unique_everseen(records, lambda record: record.passage))
        jobs = [_Job(record.passage, "", partial(draft, record)) for record in firsts]
        made = zip(firsts, self._run(jobs, detail), strict=True)
        return {record.passage: Scene(events, origin=self._origin) for record, events in made}

    def _with_choices(self, records: Sequence[Record], detail: Detail) -> list[Record]:
        def draft(cast: list[Member], parse: parsing.Parse) -> list[Draft]:
            return [Drafter(parse, self._nouns, self.coreference, cast).choice()]

        jobs, choices, casts = [], [], {}
        for record in records:
            assert record.scene is not None
            brought = {choice.text: choice for choice in record.scene.choices}
            choices.append([brought.get(text) for text in record.choice_texts])
            for text, choice in zip(record.choice_texts, choices[-1], strict=True):
                if choice is None:
                    if id(record.scene) not in casts:
                        cast = find_cast(record.scene.events)
                        casts[id(record.scene)] = digest(repr(cast)), partial(draft, cast)
                    jobs.append(_Job(_sentences(record.question, text), *casts[id(record.scene)]))
        made = chain.from_iterable(self._run(jobs, detail))
        return [
            record.with_choices(tuple(choice or next(made) for choice in own))
            for record, own in zip(records, choices, strict=True)
        ]

    def _run(self, jobs: Sequence["_Job"], detail: Detail) -> list[tuple[Event, ...]]:
        """Each job's events, from the cache or newly made."""
        keys = [digest(self._fingerprint, detail, job.passage, job.context) for job in jobs]
        by_key = dict(zip(keys, jobs, strict=True))
        stored = self._cache.get(by_key) if jobs and self._fingerprint else {}
        events = {
            key: Scene.from_json(json.loads(value), passage_text(by_key[key].passage)).events
            for key, value in stored.items()
        }
        if new := {key: job for key, job in by_key.items() if key not in stored}:
            parses = parsing.parse(self._pipeline, [job.passage for job in new.values()])
            drafts = [job.draft(parse) for job, parse in zip(new.values(), parses, strict=True)]
            known = iter(self.with_knowledge(list(chain.from_iterable(drafts)), detail))
            for key, own in zip(new, drafts, strict=True):
                events[key] = tuple(islice(known, len(own)))
            if self._fingerprint:
                self._cache.put({k: json.dumps(Scene(events[k]).to_json()).encode() for k in new})
        return [events[key] for key in keys]

    @property
    def keeps_scenes(self) -> bool:
        return self._cache.is_on and self._fingerprint is not None

    def with_knowledge(self, drafts: Sequence[Draft], detail: Detail) -> list[Event]:
        return ask(self.knowledge, self.relations, drafts, detail)

    @cached_property
    def _rules(self) -> str:
        """A digest of the code and the word lists that find people and phrase knowledge."""
        patterns = ("scenes/**/*.py", "scenes/words/*", "knowledge/grammar.py")
        return digest_files(path for pattern in patterns for path in _PACKAGE.glob(pattern))[:8]

    @cached_property
    def _knowledge_fingerprint(self) -> str | None:
        return self.knowledge.fingerprint() if self.relations else "none"

    @cached_property
    def _origin(self) -> Origin:
        own = self._knowledge_fingerprint
        relations = tuple(relation.value for relation in self.relations)
        return Origin(self.knowledge.name, own and digest(own)[:8], relations, self._rules)

    @cached_property
    def _fingerprint(self) -> str | None:
        knowledge, coreference = self._knowledge_fingerprint, self.coreference.fingerprint()
        if knowledge is None or coreference is None:
            return None
        return digest(
            self._rules,
            digest_files([*_PACKAGE.glob("knowledge/*.py"), *_PACKAGE.glob("schema/*.py")]),
            [version(library) for library in ("spacy", "lemminflect", "transformers")],
            parsing.pipeline_version(self.spacy_model),
            [type(part).__qualname__ for part in (self.knowledge, self.coreference)],
            [knowledge, coreference, self.relations, sorted(self._nouns)],
        )

    @cached_property
    def _pipeline(self) -> Language:
        pipeline = parsing.load_pipeline(self.spacy_model)
        if not any("token.dep" in pipeline.get_pipe_meta(n).assigns for n in pipeline.pipe_names):
            raise SettingsError(f"The spaCy model {self.spacy_model} has no dependency parser.")
        return pipeline


class _Job(NamedTuple):
    """A text to restore, a digest of all else that its events depend on, and what drafts them."""

    passage: Passage
    context: str
    draft: Callable[[parsing.Parse], list[Draft]]


def _size(record: Record) -> int:
    return len(record.text) + sum(map(len, record.choice_texts))


def _sentences(question: str, text: str) -> tuple[str, ...]:
    """A question is a sentence of its own, unless the choice completes it."""
    question = question.lstrip()
    if question.rstrip().endswith(("?", ".", "!", ":")):
        return question, text[len(question) + 1 :]
    return (text,)
