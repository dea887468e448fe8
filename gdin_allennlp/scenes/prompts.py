"""An event as ATOMIC would write it: "PersonX repels PersonY's attack"."""

from collections.abc import Mapping, Sequence

from spacy.tokens import Span as Words

from gdin_allennlp.knowledge.grammar import agree
from gdin_allennlp.knowledge.placeholders import PLACEHOLDER
from gdin_allennlp.scenes.mentions.person import Person

_SPELLED_OUT = {"'m": "am", "m": "am", "'re": "are", "'ve": "have", "ve": "have", "'ll": "will"}


def write_event(
    sentence: Words,
    persons: Sequence[Person],
    entities: Mapping[Person, int],
    *roles: Person | None,
) -> str:
    """Replaces every mention of the two `roles` by span, and any other name by PersonZ."""
    placeholders = {entities[r]: f"Person{c}" for r, c in zip(roles, "XY", strict=True) if r}
    # The user's own "PersonY" is a word, not a role.
    words = {t.i: PLACEHOLDER.sub("something", t.text) + t.whitespace_ for t in sentence}
    replaced_to = sentence.start
    for person in sorted(persons, key=lambda p: (p.phrase.start, -p.phrase.end)):
        placeholder = placeholders.get(entities[person], "PersonZ" * (person.kind == "name"))
        start = max(person.phrase.start, sentence.start)
        end = min(person.phrase.end, sentence.end)
        if not placeholder or person.is_reflexive or start < replaced_to:
            continue
        owns = person.kind == "pronoun" and (person.is_possessor or person.head.tag_ == "PRP$")
        words.update(dict.fromkeys(range(start, end), ""))
        words[start] = placeholder + "'s" * owns + sentence.doc[end - 1].whitespace_
        replaced_to = end
        if person.is_subject and person.anchor == person.head:
            _make_verbs_agree(person, words)
    text = " ".join("".join(words.values()).split())
    return text.replace(" 's", "'s").replace(" n't", "n't").rstrip(" .!…")


def _make_verbs_agree(subject: Person, words: dict[int, str]) -> None:
    """ "I am" becomes "PersonX is"."""
    verb = subject.head.head
    for token in (verb, *verb.children):
        if words.get(token.i) != token.text_with_ws:
            continue
        shares_subject = token.dep_ == "conj" and not any(c.dep_ == "nsubj" for c in token.lefts)
        if token == verb or token.dep_ in ("aux", "auxpass") or shares_subject:
            word = _SPELLED_OUT.get(token.lower_, token.lower_)
            if token.tag_ == "VBP" or word in ("were", "am"):
                word = agree(word, "he")
            if word != token.lower_:
                space = " " * (token.i > 0 and not token.nbor(-1).whitespace_)
                words[token.i] = space + word + token.whitespace_
