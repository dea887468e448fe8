"""Knowledge sources beside COMET-BART's published answers to ATOMIC test prompts."""

import argparse
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from more_itertools import map_reduce
from nltk.tokenize import wordpunct_tokenize
from nltk.translate.bleu_score import corpus_bleu

from benchmarks import ATOMIC_TRAIN, DATA
from gdin_allennlp.knowledge import (
    Comet,
    ConsensusRetrieval,
    KnowledgeRegression,
    KnowledgeSource,
    LearntKnowledge,
    Query,
)
from gdin_allennlp.knowledge.embedder import SentenceEmbedder
from gdin_allennlp.knowledge.placeholders import clean_answer
from gdin_allennlp.knowledge.triples import read_triples
from gdin_allennlp.schema import RELATIONS
from gdin_allennlp.storage.hub import Checkpoint

JUDGE = "sentence-transformers/all-mpnet-base-v2"
TUNING_PROMPTS = 1500

References = dict[Query, list[str]]


def test_prompts() -> tuple[References, list[str | None]]:
    """The prompts that have a reference other than "none", and COMET-BART's answers to them."""
    references: References = {}
    answers = {}
    for line in (DATA / "atomic2020/BART-atomic_2020.json").read_text().splitlines():
        row = json.loads(line)
        tails = [tail for tail in map(clean_answer, row["tails"]) if tail]
        if row["relation"] in RELATIONS and tails:
            query = Query(row["head"], row["relation"])
            references[query] = tails
            generated = map(clean_answer, [row["greedy"], *row["generations"]])
            answers[query] = next(filter(None, generated), None)
    return references, [answers[query] for query in references]


def tuning_prompts() -> References:
    triples = read_triples([DATA / "atomic/v4_atomic_dev.csv"])
    found = map_reduce(triples, lambda t: Query(t.event, t.relation), lambda t: t.answer)
    queries = [query for query in found if query.relation in RELATIONS]
    return {query: found[query] for query in random.Random(0).sample(queries, TUNING_PROMPTS)}


class Judge:
    def __init__(self, references: Mapping[Query, list[str]]) -> None:
        self._embedder = SentenceEmbedder(Checkpoint(JUDGE))
        self._references = [[tail.lower() for tail in tails] for tails in references.values()]
        texts = sorted({tail for tails in self._references for tail in tails})
        self._vectors = dict(
            zip(texts, self._embedder.embed_once(texts, "references"), strict=True)
        )

    def cosine(self, answers: Sequence[str | None]) -> float:
        """The mean of each answer's best cosine to a reference. No answer scores 0."""
        texts = [(answer or "").lower() for answer in answers]
        if new := sorted(set(texts) - set(self._vectors)):
            self._vectors.update(zip(new, self._embedder.embed(new), strict=True))
        return fmean(
            max(float(self._vectors[text] @ self._vectors[tail]) for tail in tails) if text else 0
            for text, tails in zip(texts, self._references, strict=True)
        )

    def score(self, answers: Sequence[str | None]) -> tuple[float, float]:
        """Corpus BLEU-2, and `cosine`."""
        bleu = corpus_bleu(
            [[wordpunct_tokenize(tail) for tail in tails] for tails in self._references],
            [wordpunct_tokenize((answer or "").lower()) for answer in answers],
            weights=(0.5, 0.5),
        )
        return 100 * bleu, self.cosine(answers)


def constant_answers() -> dict[str, dict[str, str]]:
    """For each relation, its frequent answer in ATOMIC train that scores best on dev, and its
    most frequent."""
    answers = map_reduce(read_triples([ATOMIC_TRAIN]), lambda t: t.relation, lambda t: t.answer)
    references, best, commonest = tuning_prompts(), dict[str, str](), dict[str, str]()
    for relation in RELATIONS:
        asked = {query: tails for query, tails in references.items() if query.relation == relation}
        judge, frequent = Judge(asked), Counter(map(str.lower, answers[relation])).most_common(30)
        best[relation] = max((judge.cosine([a] * len(asked)), a) for a, _ in frequent)[1]
        commonest[relation] = frequent[0][0]
    return {"The best constant answer": best, "The most frequent answer": commonest}


def events_per_second(source: KnowledgeSource, events: Sequence[str]) -> float:
    """All four relations of each event, with the source's models and indexes loaded."""
    start = time.perf_counter()
    source.answer([Query(event, relation) for event in events for relation in RELATIONS])
    return len(events) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["measured", "tuning"], default="measured")
    parser.add_argument("--comet", type=Path, help="a COMET's folder or hub name")
    parser.add_argument("--only", default="", help="the sources whose name has this pattern")
    args = parser.parse_args()
    references, published = test_prompts() if args.split == "measured" else (tuning_prompts(), [])
    queries, judge, constants = list(references), Judge(references), constant_answers()
    rows = {
        name: (*judge.score([answers[query.relation] for query in queries]), "")
        for name, answers in constants.items()
    }
    sources: dict[str, Callable[[], KnowledgeSource]] = {
        "Learnt, the default": LearntKnowledge,
        "Learnt, with no answer left out": lambda: LearntKnowledge(min_confidence=0),
        "Retrieval, built-in base": ConsensusRetrieval,
        "Retrieval, ATOMIC train": lambda: ConsensusRetrieval(str(ATOMIC_TRAIN)),
        "Regression, ATOMIC train": lambda: KnowledgeRegression(str(ATOMIC_TRAIN)),
        **({f"COMET, {args.comet}": lambda: Comet(str(args.comet))} if args.comet else {}),
    }
    for name in filter(re.compile(args.only).search, sources):
        source = sources[name]()
        scores = judge.score(source.answer(queries))
        rate = events_per_second(source, [query.event for query in queries[:200]])
        rows[name] = (*scores, f"{rate:.0f}")
    if published:
        rows["COMET-BART, its authors' answers"] = (*judge.score(published), "")
    (low_bleu, low, _), *_, (high_bleu, high, _) = rows.values()
    print(f"{len(queries)} prompts. Percentages are of the way from the first row to the last.\n")
    print("| Source | BLEU-2 | Best cosine | Events a second |\n|---|---|---|---|")
    for name, (bleu, cosine, speed) in rows.items():
        shares = (bleu - low_bleu) / (high_bleu - low_bleu), (cosine - low) / (high - low)
        print(
            f"| {name} | {bleu:.1f} ({shares[0]:.0%}) | {cosine:.3f} ({shares[1]:.0%}) | {speed} |"
        )


if __name__ == "__main__":
    main()
