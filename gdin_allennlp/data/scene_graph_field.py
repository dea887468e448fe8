"""A scene as tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from allennlp.data import Field
from allennlp.nn.util import get_mask_from_sequence_lengths
from more_itertools import divide
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from gdin_allennlp.data.word_pieces import WordPieces, align
from gdin_allennlp.modules.node_embedder import ABSENT, SceneGraph
from gdin_allennlp.schema import Event, Scene, Span

_LENGTH_GROUPS = 3
_SENTENCES_FOR_A_GROUP = 32


class SceneGraphField(Field[Any]):
    """Where a scene's nodes are among a passage's word pieces. A batch of them is a `SceneGraph`.

    `offsets` are the characters of each piece of the passage, and `passage_starts` the place of
    its first piece in each sequence (one for each choice). Nodes past the last piece are absent.
    """

    __slots__ = ("_entities", "_knowledge", "_positions", "_sentences", "_starts", "_summary_first")

    def __init__(
        self,
        scene: Scene,
        offsets: Sequence[Span],
        passage_starts: Sequence[int],
        word_pieces: WordPieces,
        relations: Sequence[str],
    ) -> None:
        self._starts = torch.tensor(passage_starts)
        self._summary_first = word_pieces.summary_is_first
        events = scene.events
        spans = [span for event in events for span in _spans(event)]
        aligned = align(spans, offsets)
        positions, entities, knowledge = [], [], []
        sentences: dict[str, int] = {}
        previous_end = 0
        for number, event in enumerate(events):
            pieces, *roles = aligned[3 * number : 3 * number + 3]
            # A piece that straddles two events belongs to the first.
            start, end = (max(pieces[0], previous_end), pieces[1]) if pieces else (0, 0)
            previous_end = max(previous_end, end)
            mentions = (event.person_x, event.person_y)
            x, y = (
                r[0] if m and r and start < end else ABSENT
                for m, r in zip(mentions, roles, strict=True)
            )
            positions.append([start, end, x, y] if start < end else [ABSENT] * 4)
            entities.append(
                [
                    m.entity if m and at != ABSENT else ABSENT
                    for m, at in zip(mentions, (x, y), strict=True)
                ]
            )
            texts = [
                event.knowledge.get(name) if (x if name.startswith("x") else y) != ABSENT else None
                for name in relations
            ]
            knowledge.append(
                [sentences.setdefault(t, len(sentences)) if t else ABSENT for t in texts]
            )
        self._positions = torch.tensor(positions, dtype=torch.long).view(len(events), 4)
        self._entities = torch.tensor(entities, dtype=torch.long).view(len(events), 2)
        self._knowledge = torch.tensor(knowledge, dtype=torch.long).view(
            len(events), len(relations)
        )
        self._sentences = [word_pieces.sentence(text) for text in sentences]

    def __len__(self) -> int:
        return len(self._positions)

    def get_padding_lengths(self) -> dict[str, int]:
        # Events past the cut need no slots. An empty scene needs one, which stays absent.
        present = (self._positions[:, 0] != ABSENT).nonzero()
        return {
            "choices": len(self._starts),
            "events": int(present.max()) + 1 if len(present) else 1,
        }

    def as_tensor(self, padding_lengths: dict[str, int]) -> dict[str, Any]:
        def for_each_choice(rows: torch.Tensor) -> torch.Tensor:
            choices = len(self._starts)
            missing = (padding_lengths["events"] - len(rows), padding_lengths["choices"] - choices)
            rows = rows.expand(choices, -1, -1)
            return pad(rows, (0, 0, 0, missing[0], 0, missing[1]), value=ABSENT)

        # Shape: (choices, events, 4)
        positions = for_each_choice(self._positions)
        starts = pad(self._starts, (0, len(positions) - len(self._starts)))[:, None, None]
        return {
            "positions": torch.where(positions == ABSENT, ABSENT, positions + starts),
            "entities": for_each_choice(self._entities),
            "knowledge": for_each_choice(self._knowledge),
            "sentences": self._sentences,
        }

    def batch_tensors(self, tensor_list: list[dict[str, Any]]) -> SceneGraph:
        # Each distinct sentence is encoded once, among others of about its length.
        distinct = dict.fromkeys(s for tensors in tensor_list for s in tensors["sentences"])
        sentences = sorted(distinct, key=len) or [(0,)]
        rows = {sentence: row for row, sentence in enumerate(sentences)}
        # ABSENT, as an index, finds the ABSENT at the end.
        knowledge = [
            torch.tensor([*(rows[s] for s in tensors["sentences"]), ABSENT])[tensors["knowledge"]]
            for tensors in tensor_list
        ]
        groups = min(_LENGTH_GROUPS, 1 + len(sentences) // _SENTENCES_FOR_A_GROUP)
        positions = torch.stack([tensors["positions"] for tensors in tensor_list])
        return {
            "event_spans": positions[..., :2],
            "role_positions": positions[..., 2:],
            "entities": torch.stack([tensors["entities"] for tensors in tensor_list]),
            "knowledge_rows": torch.stack(knowledge),
            "knowledge": [self._padded(list(group)) for group in divide(groups, sentences)],
        }

    def _padded(self, sentences: list[tuple[int, ...]]) -> dict[str, torch.Tensor]:
        lengths = torch.tensor([len(sentence) for sentence in sentences])
        return {
            "token_ids": pad_sequence([*map(torch.tensor, sentences)], batch_first=True),
            "mask": get_mask_from_sequence_lengths(lengths, int(lengths.max())),
            "summary_positions": (lengths - 1) * (not self._summary_first),
        }

    def human_readable_repr(self) -> dict[str, Any]:
        return {"positions": self._positions.tolist(), "entities": self._entities.tolist()}


def _spans(event: Event) -> list[Span]:
    return [event.span, *(m.span if m else (0, 0) for m in (event.person_x, event.person_y))]
