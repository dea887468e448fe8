"""A tokenizer and a token indexer that bring scenes to AllenNLP's own readers."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import groupby, pairwise
from typing import Any, Optional

from allennlp.data import Token, TokenIndexer, Tokenizer, Vocabulary
from allennlp.data.token_indexers import PretrainedTransformerIndexer
from allennlp.data.token_indexers.token_indexer import IndexedTokenList
from allennlp.data.tokenizers import PretrainedTransformerTokenizer
from more_itertools import consume
from torch import Tensor

from gdin_allennlp.data.knowledge_nodes import KnowledgeNodes
from gdin_allennlp.data.scene_graph import (
    ABSENT,
    PLACES,
    GraphSettings,
    PlacedEvent,
    PlacedScene,
    Pooling,
    SceneGraph,
    collate,
    place_events,
    place_knowledge,
)
from gdin_allennlp.data.sequences_field import padded
from gdin_allennlp.data.windows import cuts_at
from gdin_allennlp.data.word_pieces import MARKERS_AS_TEXT, WordPieces
from gdin_allennlp.errors import SettingsError
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.schema import SOCIAL_RELATIONS, Event, Record
from gdin_allennlp.storage import migrations

_TABLES = ("scene_events", "scene_sentences", "scene_settings", "scene_windows")
_NO_LIMIT = 10**9
"""With None, transformers would warn that the model cannot take a long text."""


@dataclass(eq=False)
class _Text:
    """Two texts that are joined share no persons."""

    settings: GraphSettings


@dataclass(init=False, repr=False)
class _SceneToken(Token):
    """Each piece knows its own event and roles, so a reader may cut and join the tokens."""

    whole: _Text
    event: Event | None
    roles: tuple[bool, bool]

    def __init__(
        self, whole: _Text, event: Event | None, roles: tuple[bool, bool], **token: Any
    ) -> None:
        super().__init__(**token)
        self.whole, self.event, self.roles = whole, event, roles


@Tokenizer.register("scene")
class SceneTokenizer(PretrainedTransformerTokenizer):
    """A `pretrained_transformer` tokenizer that also restores the text's scene.

    It cuts a text only to a `max_length` that it is given.
    """

    def __init__(
        self,
        model_name: str,
        restorer: Optional[SceneRestorer] = None,
        max_length: Optional[int] = None,
        serialization_dir: Optional[str] = None,
        **kwargs: Any,
    ) -> None:
        options = kwargs.pop("tokenizer_kwargs", None) or {}
        word_pieces = WordPieces(model_name, max_length, options)
        pooling = Pooling.of(word_pieces)
        if migrations.knowledge_is_a_mean(serialization_dir):
            pooling = Pooling.ALL
        self.restorer: SceneRestorer | None = None  # AllenNLP's own set-up tokenizes samples.
        options = {**MARKERS_AS_TEXT, **options}
        super().__init__(
            model_name, max_length=max_length or _NO_LIMIT, tokenizer_kwargs=options, **kwargs
        )
        self.restorer = restorer or SceneRestorer(serialization_dir=serialization_dir)
        self._settings = GraphSettings(self.restorer.relations, word_pieces.key, pooling)

    def restore_ahead(self, texts: Iterable[str]) -> None:
        """Puts their scenes into the cache, which is faster for many at once."""
        if self.restorer and self.restorer.keeps_scenes:
            records = (Record.from_json({"passage": text}, needs_choices=False) for text in texts)
            consume(self.restorer.add_scenes(records, KnowledgeNodes.detail))

    def tokenize(self, text: str) -> list[Token]:
        tokens = super().tokenize(text)
        if self.restorer is None:
            return tokens
        events = self.restorer.restore(text, KnowledgeNodes.detail).events if text.strip() else ()
        spoken = [n for n, token in enumerate(tokens) if token.idx is not None]
        offsets = [(tokens[n].idx, tokens[n].idx_end) for n in spoken]
        marks = {
            spoken[piece]: (event, (piece == x, piece == y))
            for event, (start, end, x, y, *_) in place_events(events, offsets)
            for piece in range(start, end)
        }
        whole, names = _Text(self._settings), [field.name for field in fields(Token)]
        return [
            _SceneToken(
                whole, *marks.get(n, (None, (False, False))), **{k: getattr(t, k) for k in names}
            )
            for n, t in enumerate(tokens)
        ]


@TokenIndexer.register("scene")
class SceneIndexer(PretrainedTransformerIndexer):
    """A `pretrained_transformer` indexer that adds the scene, for the `scene` embedder.

    AllenNLP only stacks an indexer's tensors, so these are a `PlacedScene` and its settings as
    padded tables, which `as_scene_graph` makes a batch of, and a table of windows. The
    relations are the restorer's, and `relations` only checks them.
    """

    def __init__(
        self, model_name: str, relations: Optional[list[str]] = None, **kwargs: Any
    ) -> None:
        if kwargs.get("max_length"):
            raise SettingsError('Set "max_length" on the scene tokenizer, not on the indexer.')
        word_pieces = WordPieces(model_name, None, kwargs.get("tokenizer_kwargs"))
        super().__init__(model_name, **kwargs)
        self._knowledge, self._encoder = KnowledgeNodes(word_pieces), word_pieces.key
        self._relations, self._limit = relations, word_pieces.max_length

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        if not tokens:
            return self.get_empty_token_list()
        marked = [(n, token) for n, token in enumerate(tokens) if isinstance(token, _SceneToken)]
        if not marked:
            raise SettingsError(
                'The "scene" indexer needs the reader to use the "scene" tokenizer.'
            )
        relations, encoder, pooling, _ = marked[0][1].whole.settings
        if encoder[1] != self._encoder[1] or self._relations not in (None, list(relations)):
            raise SettingsError(
                'Give the "scene" indexer the "model_name" of the tokenizer, and no "relations".'
            )
        events = _placed_events(marked)
        scene = place_knowledge(events, relations)
        return {
            **super().tokens_to_indices(tokens, vocabulary),
            "scene_events": scene.events[0].tolist(),
            "scene_sentences": list(self._knowledge.contents(scene.knowledge).values()),
            "scene_settings": [[*self._encoder, pooling, *map(SOCIAL_RELATIONS.index, relations)]],
            "scene_windows": [_window_bounds(tokens, events, self._limit)],
        }

    def get_empty_token_list(self) -> IndexedTokenList:
        tables = {
            "scene_events": [[ABSENT] * PLACES],
            "scene_sentences": [],
            "scene_windows": [[0, 0]],
        }
        settings = [[*self._encoder, ABSENT]]
        return {**super().get_empty_token_list(), **tables, "scene_settings": settings}

    def get_padding_lengths(self, indexed_tokens: IndexedTokenList) -> dict[str, int]:
        widths = {f"{t}_width": max(map(len, indexed_tokens[t]), default=0) for t in _TABLES}
        return {**super().get_padding_lengths(indexed_tokens), **widths}

    def as_padded_tensor_dict(
        self, tokens: IndexedTokenList, padding_lengths: dict[str, int]
    ) -> dict[str, Tensor]:
        plain = {key: value for key, value in tokens.items() if key not in _TABLES}
        tensors = super().as_padded_tensor_dict(plain, padding_lengths)
        for name in _TABLES:
            rows = [*tokens[name], *[()] * (max(padding_lengths[name], 1) - len(tokens[name]))]
            tensors[name] = padded(rows, max(padding_lengths[f"{name}_width"], 1), ABSENT)
        return tensors


def _placed_events(marked: list[tuple[int, _SceneToken]]) -> list[PlacedEvent]:
    placed, numbers = [], dict[tuple[_Text, int], int]()
    for (whole, event), group in groupby(marked, lambda pair: (pair[1].whole, pair[1].event)):
        if event is not None:
            pieces = list(group)
            at = [next((n for n, token in pieces if token.roles[role]), ABSENT) for role in (0, 1)]
            entities = [
                numbers.setdefault((whole, person.entity), len(numbers))
                if person and place != ABSENT
                else ABSENT
                for person, place in zip(event.roles, at, strict=True)
            ]
            placed.append(PlacedEvent(event, [pieces[0][0], pieces[-1][0] + 1, *at, *entities]))
    return placed


def _window_bounds(tokens: list[Token], events: list[PlacedEvent], limit: int) -> list[int]:
    """Each window's start, and the last one's end. The markers around them go with every one."""
    start, stop = int(tokens[0].idx is None), len(tokens) - (tokens[-1].idx is None)
    if len(tokens) <= limit:
        return [0, len(tokens)]
    bounds = sorted({start, *(event.places[0] for event in events), stop})
    sentences = [range(*pair) for pair in pairwise(bounds)]
    return [*cuts_at(sentences, limit - (len(tokens) - (stop - start))), stop]


def as_scene_graph(events: Tensor, sentences: Tensor, settings: Tensor) -> SceneGraph:
    """From a batch of the indexer's tables. It is made on the CPU."""
    name, size, pooling, *relations = settings.amax(0)[0].tolist()
    scenes = []
    for table, rows in zip(events.cpu().numpy(), sentences.tolist(), strict=True):
        pieces = (tuple(piece for piece in row if piece != ABSENT) for row in rows)
        scenes.append(PlacedScene(table[None], list(filter(None, pieces))))
    known = tuple(SOCIAL_RELATIONS[number] for number in relations)
    return collate(scenes, GraphSettings(known, [name, size], Pooling(pooling)))
