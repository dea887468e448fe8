"""Records, their scenes and their predictions as one HTML page."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from gdin_allennlp.schema import Record
from gdin_allennlp.schema.markup import colours, escape
from gdin_allennlp.schema.prediction import Prediction

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_KEY = (
    "Each person has a colour. X is who acts and Y the other person, and the lines on the left "
    "link mentions of one person. A weight is the event's share of the scene, for the answer. "
    "The knowledge is a model's guess, and may be untrue of the person."
)


def page(title: str, records: Sequence[Record], unread: Collection[str] = ()) -> Iterator[str]:
    """`unread` has the origins of records whose scene was restored only for this page."""
    predictions = [Prediction.of(record) for record in records]
    verdicts = [_verdict(*pair) for pair in zip(records, predictions, strict=True)]
    right, wrong = verdicts.count("right"), verdicts.count("wrong")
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
    for number, (record, prediction) in enumerate(zip(records, predictions, strict=True)):
        verdict, name = verdicts[number], record.fields.get("id", number + 1)
        yield (
            f'<details class="{verdict}"{" open" * (number == 0)}><summary>'
            + f'<span class="verdict">{verdict}</span>' * bool(verdict)
            + f'<span class="name">{escape(str(name)[:40])}</span> '
            f'<span class="opening">{escape(record.text[:160])}</span></summary>\n'
            f"{_body(record, prediction, record.origin in unread)}</details>\n"
        )
    yield "</main></body></html>\n"


def chosen_weights(prediction: Prediction | None) -> list[float] | None:
    return (
        prediction.event_weights[prediction.choice]
        if prediction and prediction.event_weights
        else None
    )


def _verdict(record: Record, prediction: Prediction | None) -> str:
    if prediction is None or record.label is None:
        return ""
    return "right" if record.is_right(prediction.choice) else "wrong"


def _body(record: Record, prediction: Prediction | None, is_unread: bool) -> str:
    assert record.scene is not None
    parts = [f'<p class="story">{"".join(_story(record))}</p>']
    if record.question:
        parts.append(f'<p class="question">{escape(record.question)}</p>')
    if record.choices:
        parts.append(f"<table>{''.join(_choices(record, prediction))}</table>")
    if prediction and prediction.truncated:
        parts.append('<p class="note">The passage was cut to fit the model.</p>')
    if prediction and is_unread:
        parts.append('<p class="note">The prediction had no scene. This one was restored here.</p>')
    weights = chosen_weights(prediction)
    return "".join([*parts, f'<div class="graph">{record.scene.to_svg(weights)}</div>'])


def _story(record: Record) -> Iterator[str]:
    assert record.scene is not None
    people = [person for event in record.scene.events for person in event.roles if person]
    text, done = record.text, 0
    for person in sorted(people, key=lambda person: person.span):
        (start, end), (ink, tint) = person.span, colours(person.entity)
        if start >= done:
            yield (
                f'{escape(text[done:start])}<mark style="color:{ink};background:{tint}" '
                f'title="{escape(person.name)}">{escape(text[start:end])}</mark>'
            )
            done = end
    yield escape(text[done:])


def _choices(record: Record, prediction: Prediction | None) -> Iterator[str]:
    for number, choice in enumerate(record.choices):
        bar = ""
        if prediction and prediction.probs:
            share = f"{min(max(prediction.probs[number], 0), 1):.0%}"
            bar = (
                f'<td class="number">{share}</td>'
                f'<td><div class="bar"><div style="width:{share}"></div></div></td>'
            )
        chosen = ' class="chosen"' if prediction and prediction.choice == number else ""
        gold = ' <span class="gold">✓ the right one</span>' if record.is_right(number) else ""
        yield f"<tr{chosen}>{bar}<td>{escape(choice)}{gold}</td></tr>"
