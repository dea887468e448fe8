"""What the transformer of the recommended model reads of a record, and what it reads only once."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from gdin_allennlp.data.packed_field import PackedField, Strand
from gdin_allennlp.data.word_pieces import WordPieces
from gdin_allennlp.schema import Record, Span

_LONGEST_READ_WITH_EACH_CHOICE = 128
"""In word pieces. Sharing a shorter passage would cost accuracy, and save little."""
_READ_AGAIN = 32
_LAST_PART = 64
_WINDOW = 288
_WORD = re.compile(r"\w+")
_STEM_LETTERS = 5


def can_be_packed(config: Any) -> bool:
    """Whether its layers are those that `read_packed` knows how to run."""
    if config.model_type != "deberta-v2":
        return config.model_type in ("bert", "roberta", "xlm-roberta") and not config.is_decoder
    kinds = set(config.pos_att_type or ())
    is_usual = config.relative_attention and getattr(config, "share_att_key", False)
    return is_usual and kinds == {"c2p", "p2c"} and not getattr(config, "conv_kernel_size", 0)


class _Passage(NamedTuple):
    pieces: list[int]
    sentences: list[range]
    """The word pieces of each."""
    stems: list[frozenset[str]]
    rarity: dict[str, float]


class Strands:
    """A short passage is read with each choice. A longer one is read once for all of them, and
    each choice reads again the sentences that bear most on its question.

    Of a passage that does not fit, a record reads the window of sentences that bears most on it.
    With no question, what bears on a choice is the passage's end.
    """

    def __init__(self, word_pieces: WordPieces) -> None:
        self._word_pieces = word_pieces

    def field(self, record: Record, choices_only: bool = False) -> tuple[PackedField, bool]:
        """The field, and whether some of the passage is outside it. The record has its scene."""
        assert record.scene is not None
        spans = tuple(event.span for event in record.scene.events)
        passage = _divide(self._word_pieces, "" if choices_only else record.text, spans)
        choices, _ = self._word_pieces.split(record.choice_texts)
        room = self._word_pieces.room_beside(choices, record.origin)
        relevance = _relevance(passage, record)
        window = range(len(passage.pieces))
        if len(window) > room:
            size = min(room, _WINDOW if record.question else _LAST_PART)
            window = _best_run(passage.sentences, relevance, size)
        opening, middle, closing = self._word_pieces.markers
        first_segment, second_segment = self._word_pieces.segments
        whole = (*opening, *passage.pieces[window.start : window.stop], *middle)
        again, shared = range(len(whole)), None
        if len(window) > _LONGEST_READ_WITH_EACH_CHOICE:
            inside = [n for n, s in enumerate(passage.sentences) if s.start in window]
            size = _READ_AGAIN if record.question else _LAST_PART
            sentences = [passage.sentences[n] for n in inside]
            run = _best_run(sentences, [relevance[n] for n in inside], size)
            shift = len(opening) - window.start
            again = range(run.start + shift, run.stop + shift)
            shared = Strand(whole, (first_segment,) * len(whole), tuple(range(len(whole))))
        places = sorted(
            {*range(len(opening)), *again, *range(len(whole) - len(middle), len(whole))}
        )
        strands = []
        for choice in choices:
            own = (*choice, *closing)
            strands.append(
                Strand(
                    (*(whole[place] for place in places), *own),
                    (first_segment,) * len(places) + (second_segment,) * len(own),
                    (*places, *range(len(whole), len(whole) + len(own))),
                )
            )
        return PackedField(strands, shared), len(window) < len(passage.pieces)


@lru_cache(maxsize=16)  # A passage comes back with each of its questions.
def _divide(word_pieces: WordPieces, text: str, spans: tuple[Span, ...]) -> _Passage:
    (pieces,), offsets = word_pieces.split([text])
    ends = [end for _, end in offsets]
    starts = {bisect_left(ends, start + 1) for start, _ in spans[1:]}
    sentences = [range(*pair) for pair in pairwise(sorted({0, *starts, len(pieces)}))]
    stems = [_stems(text[offsets[s[0]][0] : offsets[s[-1]][1]]) for s in sentences]
    counts = Counter(stem for some in stems for stem in some)
    rarity = {stem: math.log(1 + len(stems) / count) ** 2 for stem, count in counts.items()}
    return _Passage(pieces, sentences, stems, rarity)


def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM_LETTERS] for word in _WORD.findall(text.lower()))


def _relevance(passage: _Passage, record: Record) -> list[float]:
    """Each sentence's, by the rare words that it shares with the question and the choices."""
    if not record.question:
        return [0.0] * len(passage.sentences)
    asked = _stems(" ".join([record.question, *record.choices]))
    return [math.fsum(passage.rarity[stem] for stem in stems & asked) for stems in passage.stems]


def _best_run(sentences: Sequence[range], relevance: Sequence[float], size: int) -> range:
    """The pieces of the most relevant run of sentences that fits in `size`, or else the last.

    Of a sentence that is longer than `size`, the end is taken.
    """
    best, run, first = -1.0, range(0), 0
    for last, sentence in enumerate(sentences):
        while first < last and sentence.stop - sentences[first].start > size:
            first += 1
        if (total := math.fsum(relevance[first : last + 1])) >= best:
            start = max(sentences[first].start, sentence.stop - size)
            best, run = total, range(start, sentence.stop)
    return run
