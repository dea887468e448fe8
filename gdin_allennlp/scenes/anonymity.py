"""Text with its people taken out, so that a model knows them only by the scene's links."""

import re

from gdin_allennlp.scenes.phrasing import name_pattern
from gdin_allennlp.schema import Event, Scene

_OPENING_PERSON = re.compile(r"^\W*PersonX(?:'s)? ")
_MOST_NAMES = 20


def without_names(text: str, event: Event) -> str:
    """ "Mia thanked him." is "thanked PersonY", as an answer about Mia would be."""
    for person, placeholder in zip(event.roles, ("PersonX", "PersonY"), strict=True):
        for words in (person.name, person.text) if person else ():
            text = name_pattern(words).sub(placeholder, text)
    return _OPENING_PERSON.sub("", text).strip(" .")


def question_without_names(question: str, scene: Scene) -> str:
    people = (person for event in (*scene.choices, *scene.events) for person in event.roles)
    names = dict.fromkeys(person.name for person in people if person and person.name in question)
    for name in list(names)[:_MOST_NAMES]:
        question = name_pattern(name).sub("PersonX", question)
    return question.strip()
