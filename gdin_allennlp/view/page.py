"""Records, their scenes and their predictions as one HTML page."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from more_itertools import map_reduce

from gdin_allennlp.schema import Record
from gdin_allennlp.schema.drawing import draw
from gdin_allennlp.schema.markup import escape
from gdin_allennlp.schema.prediction import Prediction
from gdin_allennlp.view.questions import in_colour, question, verdict

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_KEY = (
    "Each person has a colour. X is who acts and Y the other person. Yellow marks the knowledge "
    "that moved an answer most, and the number says by how much, in log-odds. "
    "The knowledge is a model's guess, and may be untrue of the person."
)
_MOST_EVENTS_DRAWN_AT_ONCE = 8


class _Asked(NamedTuple):
    record: Record
    prediction: Prediction | None
    name: str


def page(title: str, records: Sequence[Record], unread: Collection[str] = ()) -> Iterator[str]:
    """`unread` has the origins of records whose scene was restored only for this page."""
    asked = [
        _Asked(record, Prediction.of(record), str(record.fields.get("id", number))[:40])
        for number, record in enumerate(records, start=1)
    ]
    right, wrong = _score(asked)
    count = f"{len(records):,} record{'s' * (len(records) > 1)}"
    score = f", {right:,} right and {wrong:,} wrong" if right + wrong else ""
    yield (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width"><title>{escape(title)}</title>\n'
        f"<style>\n{Path(__file__).with_suffix('.css').read_text()}</style></head>\n"
        f'<body><h1>{escape(title)}</h1><p class="key">{count}{score}. {_KEY}</p>\n'
    )
    if len(records) > 1 and right + wrong:
        yield '<input type="checkbox" id="wrong"> <label for="wrong">Only the wrong answers</label>'
    yield "<main>\n"
    for number, some in enumerate(map_reduce(asked, _passage).values()):
        yield from _section(some, unread, is_open=number == 0)
    yield "</main></body></html>\n"


def graph(records: Sequence[Record], predictions: Sequence[Prediction | None]) -> str:
    """Of the records' one scene, with the answers' evidence marked. A lone answer has weights."""
    assert records[0].scene is not None
    first, weights = predictions[0], None
    if len(predictions) == 1 and first and first.event_weights:
        weights = first.event_weights[first.choice]
    return draw(records[0].scene.events, weights, _deciding(predictions))


def _deciding(predictions: Sequence[Prediction | None]) -> dict[tuple[int, str], str]:
    evidence = (one for p in predictions if p and p.evidence for one in p.evidence[p.choice])
    return {(one["event"], one["relation"]): one["text"] for one in evidence}


def _passage(asked: _Asked) -> tuple[str, str]:
    """One text may have two scenes, as when one was corrected."""
    assert asked.record.scene is not None
    return asked.record.text, repr([(e.roles, e.knowledge) for e in asked.record.scene.events])


def _score(asked: Sequence[_Asked]) -> tuple[int, int]:
    verdicts = [verdict(record, prediction) for record, prediction, _ in asked]
    return verdicts.count("right"), verdicts.count("wrong")


def _section(asked: Sequence[_Asked], unread: Collection[str], is_open: bool) -> Iterator[str]:
    records, predictions, names = zip(*asked, strict=True)
    (right, wrong), events = _score(asked), records[0].scene.events
    kind = "wrong" if wrong else "right" if right else ""
    score = kind if len(asked) == 1 else f"{right} of {right + wrong}"
    name = names[0] if len(asked) == 1 else f"{len(asked)} questions"
    deciding = {event for event, _ in _deciding(predictions)}
    yield f'<details class="{kind}"{" open" if is_open else ""}><summary>'
    if kind:
        yield f'<span class="verdict">{score}</span>'
    yield (
        f'<span class="name">{escape(name)}</span> '
        f'<span class="opening">{escape(records[0].text[:160])}</span></summary>\n'
        f'<p class="story">{"".join(_story(records[0], deciding))}</p>'
    )
    for record, prediction, own_name in asked:
        yield from question(record, prediction, own_name if len(asked) > 1 else "")
    if any(prediction and record.origin in unread for record, prediction, _ in asked):
        yield '<p class="note">The prediction had no scene. This one was restored here.</p>'
    is_short = len(events) <= _MOST_EVENTS_DRAWN_AT_ONCE
    yield (
        f'<details class="scene"{" open" if is_short else ""}><summary>The scene of '
        f"{len(events):,} event{'s' * (len(events) != 1)}. The lines on the left link the mentions "
        f'of one person.</summary><div class="graph">{graph(records, predictions)}</div></details>'
        "</details>\n"
    )


def _story(record: Record, deciding: Collection[int]) -> Iterator[str]:
    """The page's style puts each sentence's number before it."""
    assert record.scene is not None
    text, done = record.text, 0
    for number, event in enumerate(record.scene.events):
        (first, last), kind = event.span, " deciding" if number in deciding else ""
        yield f'{escape(text[done:first])}<span class="sentence{kind}" data-n="{number + 1}">'
        done = first
        for person in sorted(filter(None, event.roles), key=lambda person: person.span):
            start, end = person.span
            if done <= start and end <= last:
                yield escape(text[done:start]) + in_colour(text[start:end], person)
                done = end
        yield f"{escape(text[done:last])}</span>"
        done = last
    yield escape(text[done:])
