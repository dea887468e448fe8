"""Counts badly phrased knowledge over all of Story Cloze and CosmosQA."""

import argparse
import re
from collections.abc import Iterator

from tqdm import tqdm

from benchmarks import COSMOSQA_DEV, DATA
from gdin_allennlp.commands.settings import load_restorer
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.schema import Event

_ADVERBS = r"(?:(?:\w+ly|never|also|always|often|now|then|still|just) )*"
_THIRD_PERSON = r"(?:is|\w{2,}[^su']s(?<!\bwas)(?<!\balways)(?<!sometimes)|has)\b"
# Patterns that share nothing with the code that phrases.
LEFTOVERS = {
    "a placeholder": r"(?i:\bperson ?[xyz]\b|\bperson[xyz]|_{2})"
    r"|(?<![\w'-])[XYxy](?:'s)?(?![\w-]| ray)",
    "a verb that disagrees": rf"\b(?:I|[Ww]e|[Tt]hey|^You) {_ADVERBS}{_THIRD_PERSON}"
    r"|\bI are\b|\b(?:[Ww]e|[Tt]hey|^You) (?:am|was)\b|^(?:He|She) (?:am|are|get|have|feel)\b",
    "a pronoun in the wrong case": r"^(?:Me|Him|Them|Us)\b|\b(?:I|we|they)'s\b"
    r"|\b(?:to|for|with|at|from|by|thanks?|help) (?:I|we|he|she|they)$",
    "no answer": r"(?i)\bnone$",
}


def leftovers(event: Event) -> Iterator[tuple[str, str]]:
    for relation, sentence in event.knowledge.items():
        person = event.person_of(relation)
        assert person is not None
        # A name may itself look like a leftover: "Malcolm X".
        names = [p.name for p in (event.person_x, event.person_y) if p and " " in p.name]
        masked = re.sub("|".join(map(re.escape, names)) or "^$", "Kim", sentence, flags=re.I)
        yield from ((kind, sentence) for kind, rule in LEFTOVERS.items() if re.search(rule, masked))
        owner = {"I": "my", "we": "our", "you": "your", "he": "his", "she": "her", "they": "their"}
        opening = "|".join(map(re.escape, {person.name, owner.get(person.name, person.name)}))
        if not re.match(rf"(?:{opening})(?!\w)", sentence, re.I):
            yield "about someone else", sentence
        if re.match(rf"(?:{opening}) (?:he|she|they|I|we|people|person)\b", sentence, re.I):
            yield "two subjects", sentence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", help="as for `gdin restore`")
    args = parser.parse_args()
    restorer = load_restorer(args.config)[0]
    files = [*sorted(DATA.glob("story_cloze/cloze_test*")), COSMOSQA_DEV]
    records = {record.passage: record for path in files for record in RecordFile(path)}
    sentences = found = 0
    for record in tqdm(restorer.add_scenes(records.values()), total=len(records), disable=None):
        assert record.scene is not None
        for event in record.scene.events:
            sentences += len(event.knowledge)
            for kind, sentence in leftovers(event):
                found += 1
                print(f"{kind}: {sentence}")
    print(f"{found} leftovers in {sentences:,} sentences about {len(records):,} passages.")


if __name__ == "__main__":
    main()
