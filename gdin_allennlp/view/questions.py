"""One question on a page: its choices, what the model read in each, and what decided."""

from collections.abc import Iterator

from gdin_allennlp.schema import SOCIAL_RELATIONS, Event, Json, Mention, Record, Scene
from gdin_allennlp.schema.markup import colours, escape
from gdin_allennlp.schema.prediction import Prediction

_LETTERS_QUOTED = 90


def verdict(record: Record, prediction: Prediction | None) -> str:
    if prediction is None or record.label is None:
        return ""
    return "right" if record.is_right(prediction.choice) else "wrong"


def in_colour(text: str, person: Mention) -> str:
    ink, tint = colours(person.entity)
    style = f"color:{ink};background:{tint}"
    return f'<mark style="{style}" title="{escape(person.name)}">{escape(text)}</mark>'


def question(record: Record, prediction: Prediction | None, name: str) -> Iterator[str]:
    """`name` is shown where a passage has several questions."""
    yield f'<section class="{verdict(record, prediction)}">'
    if record.question or name:
        label = f' <span class="name">{escape(name)}</span>' if name else ""
        yield f'<p class="question">{escape(record.question)}{label}</p>'
    if record.choices:
        rows = (_choice(record, prediction, number) for number in range(len(record.choices)))
        yield f"<table>{''.join(rows)}</table>"
    if prediction:
        yield from _notes(record, prediction)
    yield "</section>"


def _choice(record: Record, prediction: Prediction | None, number: int) -> str:
    assert record.scene is not None
    bar, is_chosen = "", prediction is not None and prediction.choice == number
    if prediction and prediction.probs:
        share = _percent(prediction.probs[number])
        bar = (
            f'<td class="number">{share}</td>'
            f'<td><div class="bar"><div style="width:{share}"></div></div></td>'
        )
    gold = ' <span class="gold">✓ the right one</span>' if record.is_right(number) else ""
    lines = [f'<p class="choice">{escape(record.choices[number])}{gold}</p>']
    text = record.choice_texts[number]
    own = (event for event in record.scene.choices if event.text == text)
    if event := next(own, None):
        lines += _what_it_says(event)
    # Of two choices, what speaks for one speaks against the other.
    if prediction and prediction.evidence and (is_chosen or len(record.choices) > 2):
        lines += (_evidence(record.scene, one) for one in prediction.evidence[number])
    kind = ' class="chosen"' if is_chosen else ""
    return f"<tr{kind}>{bar}<td>{''.join(lines)}</td></tr>"


def _what_it_says(event: Event) -> Iterator[str]:
    known = {name: text for name, text in event.knowledge.items() if name in SOCIAL_RELATIONS}
    for tag, person in zip("XY", event.roles, strict=True):
        if person:
            own = (text for name, text in known.items() if event.person_of(name) is person)
            subject = f"{person.name[0].upper()}{person.name[1:]} "
            said = " · ".join(escape(text.removeprefix(subject)) for text in own)
            yield f'<p class="guesses">{tag} {in_colour(person.name, person)} {said}</p>'


def _evidence(scene: Scene, evidence: Json) -> str:
    sentence, effect = scene.events[evidence["event"]].text, evidence["effect"]
    if len(sentence) > _LETTERS_QUOTED:
        sentence = f"{sentence[:_LETTERS_QUOTED]}…"
    side = "for" if effect > 0 else "against"
    return (
        f'<p class="evidence"><span class="{side}">{abs(effect):.2f} {side}</span> '
        f'{escape(evidence["text"])} <span class="name">from sentence {evidence["event"] + 1}: '
        f"{escape(sentence)}</span></p>"
    )


def _notes(record: Record, prediction: Prediction) -> Iterator[str]:
    if prediction.truncated:
        yield '<p class="note">The passage was cut to fit the model.</p>'
    text, scene = prediction.transformer_probs, prediction.scene_probs
    if not text or not scene or max(scene) == min(scene):
        return
    by_text, by_scene = text.index(max(text)), scene.index(max(scene))
    if not record.are_alike(by_text, by_scene):
        yield (
            '<p class="disagree">The two parts disagree. The transformer chooses '
            f"“{escape(record.choices[by_text])}” ({_percent(max(text))}), and the scene "
            f"“{escape(record.choices[by_scene])}” ({_percent(max(scene))}).</p>"
        )


def _percent(share: float) -> str:
    return f"{min(max(share, 0), 1):.0%}"
