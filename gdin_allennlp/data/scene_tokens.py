"""A tokenizer and a token indexer that bring scenes to AllenNLP's own readers."""

from dataclasses import dataclass, fields
from itertools import groupby
from typing import Any, Optional

import torch
from allennlp.data import Token, TokenIndexer, Tokenizer, Vocabulary
from allennlp.data.token_indexers import PretrainedTransformerIndexer
from allennlp.data.token_indexers.token_indexer import IndexedTokenList
from allennlp.data.tokenizers import PretrainedTransformerTokenizer

from gdin_allennlp.data.scene_graph_field import known, place_events
from gdin_allennlp.data.word_pieces import MARKERS_AS_TEXT, WordPieces, refuse_ignored_options
from gdin_allennlp.errors import SettingsError
from gdin_allennlp.modules.graphs import owners
from gdin_allennlp.modules.node_embedder import ABSENT
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.schema import RELATIONS, Event, Scene
from gdin_allennlp.storage import archive


@dataclass(eq=False)
class _Place:
    """An event in one text. Two texts that are joined share no persons."""

    event: Event
    relations: tuple[str, ...]
    encoder_key: list[int]
    text: object


@dataclass(init=False, repr=False)
class _SceneToken(Token):
    """Each piece knows its own event and roles, so a reader may cut and join the tokens."""

    place: _Place | None
    roles: tuple[bool, bool]

    def __init__(self, place: _Place | None, roles: tuple[bool, bool], **token: Any) -> None:
        super().__init__(**token)
        self.place, self.roles = place, roles


@Tokenizer.register("scene")
class SceneTokenizer(PretrainedTransformerTokenizer):
    """A `pretrained_transformer` tokenizer that also restores the text's scene.

    It cuts a text to what the transformer takes, unless `max_length` cuts it shorter.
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
        if not serialization_dir or archive.is_training(serialization_dir):
            refuse_ignored_options(options)
        word_pieces = WordPieces(model_name, max_length, options)
        limit, self._encoder_key = word_pieces.max_length, word_pieces.key
        if not kwargs.get("add_special_tokens", True):  # The reader adds them.
            limit = max_length or limit - 2
        if serialization_dir:
            archive.mark_or_check_version(serialization_dir)
        self._restorer: SceneRestorer | None = None  # AllenNLP's own set-up tokenizes samples.
        options = {**MARKERS_AS_TEXT, **options}
        super().__init__(model_name, max_length=limit, tokenizer_kwargs=options, **kwargs)
        self._restorer = restorer or SceneRestorer(serialization_dir=serialization_dir)

    def tokenize(self, text: str) -> list[Token]:
        tokens = super().tokenize(text)
        if self._restorer is None:
            return tokens
        scene = self._restorer.restore(text) if text.strip() else Scene(())
        spoken = [n for n, token in enumerate(tokens) if token.idx is not None]
        offsets = [(tokens[n].idx, tokens[n].idx_end) for n in spoken]
        marks, this_text = {}, object()
        for event, (start, end, x, y) in place_events(scene, offsets):
            place = _Place(event, self._restorer.relations, self._encoder_key, this_text)
            for piece in range(start, end):
                marks[spoken[piece]] = (place, (piece == x, piece == y))
        names = [field.name for field in fields(Token)]
        return [
            _SceneToken(*marks.get(n, (None, (False, False))), **{k: getattr(t, k) for k in names})
            for n, t in enumerate(tokens)
        ]


@TokenIndexer.register("scene")
class SceneIndexer(PretrainedTransformerIndexer):
    """A `pretrained_transformer` indexer that adds the scene's tensors for the `scene` embedder.

    `scene_nodes` is (events, 6): each event's start and end, the place of its two roles, and their
    entities. `scene_knowledge` is (events, relations, pieces). Both are padded with -1.
    `scene_owners` says whose each relation is, and `scene_encoder_key` whose the word pieces are.
    """

    def __init__(
        self, model_name: str, relations: Optional[list[str]] = None, **kwargs: Any
    ) -> None:
        if kwargs.get("max_length"):
            raise SettingsError('Set "max_length" on the scene tokenizer, not on the indexer.')
        super().__init__(model_name, **kwargs)
        self._word_pieces = WordPieces(model_name, None, kwargs.get("tokenizer_kwargs"))
        self._relations = RELATIONS if relations is None else tuple(relations)

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        placed = [(n, token) for n, token in enumerate(tokens) if isinstance(token, _SceneToken)]
        if tokens and not placed:
            raise SettingsError(
                'The "scene" indexer needs the reader to use the "scene" tokenizer.'
            )
        nodes, knowledge = [], []
        numbers: dict[tuple[object, int], int] = {}
        for place, group in groupby((p for p in placed if p[1].place), lambda p: p[1].place):
            assert place is not None
            if place.relations != self._relations:
                raise SettingsError(
                    'Give the "scene" indexer the same "relations" as the restorer.'
                )
            if place.encoder_key[1] != self._word_pieces.key[1]:
                raise SettingsError('Give the "scene" indexer the tokenizer\'s "model_name".')
            pieces = list(group)
            x, y = (next((n for n, t in pieces if t.roles[role]), ABSENT) for role in (0, 1))
            entities = [
                numbers.setdefault((place.text, m.entity), len(numbers))
                if m and at >= 0
                else ABSENT
                for m, at in zip(place.event.roles, (x, y), strict=True)
            ]
            nodes.append([pieces[0][0], pieces[-1][0] + 1, x, y, *entities])
            texts = known(place.event, self._relations, x, y)
            knowledge.append([self._word_pieces.sentence(text) if text else () for text in texts])
        scene = {"scene_nodes": nodes, "scene_knowledge": knowledge}
        return {**super().tokens_to_indices(tokens, vocabulary), **scene}

    def get_empty_token_list(self) -> IndexedTokenList:
        return {**super().get_empty_token_list(), "scene_nodes": [], "scene_knowledge": []}

    def get_padding_lengths(self, indexed_tokens: IndexedTokenList) -> dict[str, int]:
        sentences = (sentence for row in indexed_tokens["scene_knowledge"] for sentence in row)
        longest = max(map(len, sentences), default=0)
        return {**super().get_padding_lengths(indexed_tokens), "scene_knowledge": max(longest, 1)}

    def as_padded_tensor_dict(
        self, tokens: IndexedTokenList, padding_lengths: dict[str, int]
    ) -> dict[str, torch.Tensor]:
        events = max(padding_lengths["scene_nodes"], 1)
        nodes = torch.full((events, 6), ABSENT)
        shape = (events, len(self._relations), padding_lengths["scene_knowledge"])
        knowledge = torch.full(shape, ABSENT)
        for event, row in enumerate(tokens["scene_nodes"]):
            nodes[event] = torch.tensor(row)
            for relation, sentence in enumerate(tokens["scene_knowledge"][event]):
                knowledge[event, relation, : len(sentence)] = torch.tensor(sentence)
        plain = {key: value for key, value in tokens.items() if not key.startswith("scene_")}
        tensors = super().as_padded_tensor_dict(plain, padding_lengths)
        return {
            **tensors,
            "scene_nodes": nodes,
            "scene_knowledge": knowledge,
            "scene_owners": torch.tensor(owners(self._relations), dtype=torch.long),
            "scene_encoder_key": torch.tensor(self._word_pieces.key),
        }
