"""Texts become a transformer's word pieces, and character spans positions among them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from allennlp.data import Token
from allennlp.data.tokenizers import PretrainedTransformerTokenizer
from transformers import AutoConfig

from gdin_allennlp.errors import InputError, SettingsError
from gdin_allennlp.knowledge import checkpoints
from gdin_allennlp.schema import Record, Span

_MAX_SENTENCE_PIECES = 64


def align(spans: Sequence[Span], offsets: Sequence[Span]) -> list[Span | None]:
    """For each span of characters, the word pieces that overlap it, or None if there are none."""
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    ranges = [(bisect_right(ends, start), bisect_left(starts, end)) for start, end in spans]
    return [(first, last) if first < last else None for first, last in ranges]


@dataclass(frozen=True)
class ChoiceSequences:
    """The passage joined with each choice."""

    tokens: list[list[Token]]
    passage_starts: list[int]
    offsets: list[Span]
    """The characters of each passage piece that was kept."""
    truncated: bool


@cache
def _token(piece: int, segment: int) -> Token:
    # Shared, as a data set has millions of them.
    return Token(text=str(piece), text_id=piece, type_id=segment)


class WordPieces:
    """Lays out the input as the named transformer expects it.

    An encoder reads `[CLS] passage [SEP] question choice [SEP]`, and its first token sums it up.
    Any other model reads the question and the choice first, so that the passage's vectors can
    depend on them, and its last token sums it up.
    """

    def __init__(
        self,
        model_name: str,
        max_length: int | None = None,
        tokenizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        with checkpoints.loading(model_name):
            config = AutoConfig.from_pretrained(model_name)
            self._layout = PretrainedTransformerTokenizer(
                model_name, tokenizer_kwargs=tokenizer_kwargs
            )
        self._tokenizer = self._layout.tokenizer
        self._has_segments = getattr(config, "type_vocab_size", 0) > 1
        opening = [token.text_id for token in self._layout.single_sequence_start_tokens]
        self.summary_is_first = opening[:1] == [self._tokenizer.cls_token_id]
        # RoBERTa's positions count from 2, which only a tokenizer's own limit allows for.
        positions = getattr(config, "max_position_embeddings", 514)
        limit = self._tokenizer.model_max_length
        limit = limit if limit <= positions else positions - 2
        if max_length is not None and not 0 < max_length <= limit:
            raise SettingsError(f'"max_length" is {max_length}, but {model_name} takes {limit}.')
        self._max_length = max_length or limit

    def sentence(self, text: str) -> tuple[int, ...]:
        """A sentence on its own, with its special tokens."""
        limit = min(self._max_length, _MAX_SENTENCE_PIECES)
        pieces = self._tokenizer(text, truncation=True, max_length=limit, split_special_tokens=True)
        return tuple(pieces["input_ids"]) or (0,)

    def sequences(self, record: Record, passage: str | None = None) -> ChoiceSequences:
        """Only the passage is cut, at its end, and by the same amount for every choice."""
        texts = [f"{record.question} {choice}".strip() for choice in record.choices]
        layout = self._layout
        opening, middle, closing = (
            layout.sequence_pair_start_tokens,
            layout.sequence_pair_mid_tokens,
            layout.sequence_pair_end_tokens,
        )
        if not middle:  # GPT has no separator.
            texts = [f"{text} |" for text in texts]
        # A user's "[SEP]" is text like any other.
        encoded = self._tokenizer(
            [record.text if passage is None else passage, *texts],
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            verbose=False,
        )
        whole, *choices = encoded["input_ids"]
        taken = len(opening + middle + closing) + max(map(len, choices))
        if taken >= self._max_length:
            raise InputError(
                f"{record.origin}: the question and its longest choice take {taken} word pieces, "
                f"which leaves the passage none of the encoder's {self._max_length}. Shorten them."
            )
        kept = whole[: self._max_length - taken]
        segments = (
            layout.sequence_pair_first_token_type_id,
            layout.sequence_pair_second_token_type_id,
        )

        def special(tokens: list[Token]) -> list[Token]:
            return [_token(token.text_id, token.type_id * self._has_segments) for token in tokens]

        def join(first: list[int], second: list[int]) -> list[Token]:
            return [
                *special(opening),
                *(_token(piece, segments[0] * self._has_segments) for piece in first),
                *special(middle),
                *(_token(piece, segments[1] * self._has_segments) for piece in second),
                *special(closing),
            ]

        offsets, truncated = encoded["offset_mapping"][0][: len(kept)], len(kept) < len(whole)
        if self.summary_is_first:
            tokens, starts = [join(kept, c) for c in choices], [len(opening)] * len(choices)
        else:
            tokens = [join(choice, kept) for choice in choices]
            starts = [len(opening) + len(choice) + len(middle) for choice in choices]
        return ChoiceSequences(tokens, starts, offsets, truncated)
