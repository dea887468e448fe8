"""Texts become the tensors that a `SceneModel` reads, for Hugging Face's trainer or AllenNLP's."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Optional

import numpy
import torch
from allennlp.common import FromParams
from allennlp.data import Field
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gdin_allennlp.data.knowledge_nodes import AnswerVectors
from gdin_allennlp.data.scene_graph import ABSENT, PLACES, place_events
from gdin_allennlp.data.sequences_field import padded
from gdin_allennlp.data.windows import Sentences, cuts_at
from gdin_allennlp.data.word_pieces import WordPieces
from gdin_allennlp.errors import InputError
from gdin_allennlp.knowledge import LearntKnowledge
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.scenes.asking import Detail
from gdin_allennlp.schema import SOCIAL_RELATIONS, Record, Scene

KNOWLEDGE_DIM = 384
Example = str | Sequence[str] | Mapping[str, Any]
_WORD = re.compile(r"[^\W\d_]+")
_SAY_NOTHING = frozenset("a an the s his her their my our".split())


class _Encoded(NamedTuple):
    pieces: list[int]
    segments: list[int]
    bounds: list[int]
    places: numpy.ndarray
    """Shape: (events, PLACES)"""
    knowledge: numpy.ndarray
    """Shape: (events, relations, dim)"""
    asked: tuple[int, int]
    labels: Any


class SceneCollator(FromParams):
    """Call it with a list of examples. Each is a text, a pair of texts, or a dict that has:

    - `text`, the story, as running text or as a list of sentences;
    - `text_pair`, which the transformer reads beside it;
    - `character` and `event`, which say whom the example asks about, and in which event (from 0,
      and by default the last);
    - `labels` or `label`.

    All but the first may be left out. The default restorer asks for all nine relations.
    """

    def __init__(
        self,
        model_name: str,
        restorer: Optional[SceneRestorer] = None,
        max_length: Optional[int] = None,
        serialization_dir: Optional[str] = None,
    ) -> None:
        self._word_pieces = WordPieces(model_name, max_length)
        self.restorer = restorer or SceneRestorer(
            relations=list(SOCIAL_RELATIONS), serialization_dir=serialization_dir
        )
        space = self.restorer.knowledge
        if not isinstance(space, LearntKnowledge):
            space = LearntKnowledge(serialization_dir=serialization_dir)
        self._nodes = AnswerVectors(space)

    def __call__(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        return _collate(self._encode(examples))

    def fields(self, examples: Sequence[Example]) -> list[Field]:
        """One for each example's AllenNLP `Instance`. A batch of them is what a call gives."""
        return [_ExampleField(encoded) for encoded in self._encode(examples)]

    def _encode(self, examples: Sequence[Example]) -> list[_Encoded]:
        given = list(map(_as_dict, examples))
        records = [
            Record.from_json({"passage": one["text"]}, f"example {n}", needs_choices=False)
            for n, one in enumerate(given)
        ]
        records = list(self.restorer.add_scenes(records, Detail(choices=False)))
        scenes = [record.scene for record in records if record.scene]
        keys = [[self._nodes.key(e, r) for e in s.events for r in SOCIAL_RELATIONS] for s in scenes]
        vectors = self._nodes.of(key for own in keys for key in own if key)
        vectors[None] = numpy.zeros(KNOWLEDGE_DIM, numpy.float16)
        knowledge = [numpy.array([vectors[key] for key in own], numpy.float16) for own in keys]
        return list(map(self._encode_one, given, records, knowledge))

    def _encode_one(self, example: Mapping[str, Any], record: Record, knowledge: Any) -> _Encoded:
        assert record.scene is not None
        events = record.scene.events
        if pair := example.get("text_pair"):
            sequences = self._word_pieces.with_choices(record.text, [pair], record.origin)
        else:
            sequences = self._word_pieces.alone(record.text)
        (start,), offsets = sequences.passage_starts, sequences.offsets
        bounds = [0, len(offsets)]
        if len(offsets) > sequences.room:
            sentences = Sentences(record.text, offsets, (event.span[0] for event in events[1:]))
            bounds = [*cuts_at(sentences.ranges, sequences.room), len(offsets)]
        places = numpy.array([e.places for e in place_events(events, offsets)], numpy.int64)
        places = places.reshape(-1, PLACES)
        places[:, :4] += start * (places[:, :4] != ABSENT)
        event = -1 if example.get("event") is None else example["event"]
        if events and not -len(events) <= event < len(events):
            raise InputError(f'{record.origin}: "event" is {event}, but there are {len(events)}.')
        return _Encoded(
            sequences.pieces[0],
            sequences.segments[0],
            [start + bound for bound in bounds],
            places,
            knowledge.reshape(-1, len(SOCIAL_RELATIONS), KNOWLEDGE_DIM),
            (
                event % max(len(events), 1),
                find_entity(record.scene, example.get("character") or ""),
            ),
            example.get("labels", example.get("label")),
        )


def find_entity(scene: Scene, character: str) -> int:
    """Whoever has that name, or else shares most words with it. "Ann" is not "Ann's son"."""
    asked, best = _words(character), (0.0, ABSENT)
    for person in (person for event in scene.events for person in event.roles if person):
        for name in (person.name, person.name.rpartition("'s ")[2], person.text):
            own = _words(name)
            is_only_the_owner = "'s " in name and not _words(name.rpartition("'s ")[2]) & asked
            share = 0 if is_only_the_owner else len(own & asked) / max(len(own | asked), 1)
            best = (share, person.entity) if share > best[0] else best
    return best[1]


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower())) - _SAY_NOTHING


def _as_dict(example: Example) -> Mapping[str, Any]:
    if isinstance(example, str):
        return {"text": example}
    if isinstance(example, Mapping) and "text" in example:
        return example
    if isinstance(example, Mapping) or len(example) != 2:
        raise InputError(
            'An example is a text, a pair of texts, or a dict with a "text". Hugging Face\'s '
            "trainer drops that key unless it is given remove_unused_columns=False."
        )
    return {"text": example[0], "text_pair": example[1]}


def _collate(examples: Sequence[_Encoded]) -> dict[str, Tensor]:
    def by_event(tables: list[numpy.ndarray], padding: int) -> Tensor:
        # An empty scene has one event, which stays absent.
        blank = torch.full_like(
            torch.from_numpy(tables[0]).new_empty(1, *tables[0].shape[1:]), padding
        )
        return pad_sequence([*map(torch.from_numpy, tables), blank], True, padding)[:-1]

    pieces = [example.pieces for example in examples]
    places = by_event([example.places for example in examples], ABSENT)
    batch = {
        "input_ids": padded(pieces),
        "attention_mask": padded([[1] * len(own) for own in pieces]),
        "token_type_ids": padded([example.segments for example in examples]),
        "window_bounds": padded([example.bounds for example in examples], padding=ABSENT),
        "event_spans": places[..., :2],
        "role_positions": places[..., 2:4],
        "entities": places[..., 4:],
        "knowledge": by_event([example.knowledge for example in examples], 0),
        "asked": torch.tensor([example.asked for example in examples]),
    }
    if examples[0].labels is not None:
        batch["labels"] = torch.stack([torch.as_tensor(example.labels) for example in examples])
    return batch


class _ExampleField(Field[Any]):
    __slots__ = ("_encoded",)

    def __init__(self, encoded: _Encoded) -> None:
        self._encoded = encoded

    def __len__(self) -> int:
        return len(self._encoded.pieces)

    def get_padding_lengths(self) -> dict[str, int]:
        return {"pieces": len(self)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> _Encoded:
        return self._encoded

    def batch_tensors(self, tensor_list: list[_Encoded]) -> dict[str, Tensor]:
        return _collate(tensor_list)

    def human_readable_repr(self) -> list[int]:
        return self._encoded.pieces
