"""Writes the probes' data: one table of sentences, and records as rows of that table."""

import pickle
import re
import sys

import lemminflect
import numpy
import torch
from more_itertools import chunked
from transformers import AutoTokenizer

from benchmarks import COSMOSQA_DEV, DATA, MCSCRIPT_TRAIN, STORY_CLOZE_DEV
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.knowledge import ConsensusRetrieval
from gdin_allennlp.knowledge.grammar import verb_forms
from gdin_allennlp.knowledge.retrieval import _plain
from gdin_allennlp.knowledge.triples import SOCIAL_RELATIONS
from gdin_allennlp.scenes import SceneRestorer, parsing
from gdin_allennlp.scenes.characters import Character
from gdin_allennlp.scenes.phrasing import phrase
from gdin_allennlp.schema import RELATIONS

WIDTH = 32
X, Y = Character("Tom", "male"), Character("Anna", "female")
tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
rows = {"": 0}


def row(text):
    return rows.setdefault(text or "", len(rows))


def retrieve(source, prompts, relation, skip=0):
    """The three best answers to each prompt, and the pool's mean."""
    index, found, means = source._index(relation), [], []
    for asked in prompts.split(512):
        top = (asked @ index.events.T).topk(32 + skip)
        for event, similarity, nearest in zip(asked, top[0][:, skip:], top[1][:, skip:]):
            pooled = [index.answers_of[n] for n in nearest.tolist()]
            pool = torch.tensor([a for answers in pooled for a in answers])
            weights = (similarity / 0.1).softmax(0)
            weights = weights.repeat_interleave(torch.tensor([*map(len, pooled)]))
            vectors = index.answer_vectors[pool]
            mean = weights @ vectors / weights.sum()
            scores = vectors @ (mean + 0.25 * event) + 0.01 * index.log_counts[pool]
            best = dict.fromkeys(pool[scores.argsort(descending=True)[:40]].tolist())
            found.append([index.answers[n] for n in list(best)[:3]])
            means.append(mean.half())
    return found, torch.stack(means)


def several(relation, answers, x, y):
    first, *others = [s for a in answers if (s := phrase(relation, a, x, y))] or [""]
    own = (x if relation[0] == "x" else y).name
    opening = rf"(?i)^{re.escape(own)} ((wanted|needed|wants?|is|am|are|feels?) )?"
    return ", ".join([first, *(re.sub(opening, "", s) for s in others)])


def story_cloze(sources):
    records = list(RecordFile(STORY_CLOZE_DEV))
    restorer = SceneRestorer(relations=[])
    passages = [(*r.passage, *end) for r in records for end in ((), *zip(r.choices))]
    drafts = [list(restorer._draft(p)) for p in parsing.parse(restorer._pipeline, passages)]
    # Four events and two endings for each story.
    flat = [d for own, a, b in chunked(drafts, 3) for d in (*own, a[-1], b[-1])]
    roles, entities = [], []
    for draft in flat:
        event = draft.event
        offsets = tokenizer(event.text, add_special_tokens=False, return_offsets_mapping=True)
        ends = [end for _, end in offsets["offset_mapping"]][:WIDTH]
        for mention in (event.person_x, event.person_y):
            start = mention.span[0] - event.span[0] if mention else 1e9
            roles.append(next((n for n, end in enumerate(ends) if end > start), -1))
            entities.append(mention.entity if mention else -1)
    data = {
        "sentences": numpy.reshape([row(d.event.text) for d in flat], (-1, 6)),
        "roles": numpy.reshape(roles, (-1, 6, 2)),
        "entities": numpy.reshape(entities, (-1, 6, 2)),
        "label": numpy.array([r.label for r in records]),
    }
    embedder = sources["atomic"]._embedder
    vectors = embedder.embed(_plain(d.prompt for d in flat))
    means = {"prompt": vectors, "text": embedder.embed([d.event.text for d in flat])}
    for name, source in sources.items():
        one, three = numpy.zeros((2, len(flat), 9), int)
        for column, relation in enumerate(SOCIAL_RELATIONS):
            if name == "atomic" or relation in RELATIONS:
                answers, means[name, relation] = retrieve(source, vectors, relation)
                for n, (d, found) in enumerate(zip(flat, answers)):
                    if d.x if relation[0] == "x" else d.y:
                        one[n, column] = row(phrase(relation, found[0], d.x, d.y))
                        if name == "atomic":
                            three[n, column] = row(several(relation, found, d.x, d.y))
        data[name], data[name + "3"] = one.reshape(-1, 6, 9), three.reshape(-1, 6, 9)
    return data, means


def past(sentence):
    name, verb, *rest = [*sentence.split(), "", ""]
    lemma = verb_forms(verb).get("VBZ") if verb else None
    verb = (
        ("was" if lemma == "be" else lemminflect.getInflection(lemma, "VBD")[0]) if lemma else verb
    )
    return " ".join([name, verb, *rest]).strip() + "."


def atomic(source):
    """Each event with its true answers, and what retrieval says of it from the other events."""
    events = sorted(e for e in source._event_vectors if "__" not in e and "PersonZ" not in e)
    vectors = torch.stack([source._event_vectors[e] for e in events])
    texts = [past(e.replace("PersonX", X.name).replace("PersonY", Y.name)) for e in events]
    words = [tokenizer.tokenize(text)[:WIDTH] for text in texts]
    roles = [[w.index(n) if n in w else -1 for n in ("tom", "anna")] for w in words]
    known, triples = numpy.zeros((len(events), 9), int), []
    for column, relation in enumerate(SOCIAL_RELATIONS):
        answers, _ = retrieve(source, vectors, relation, skip=1)
        for n, event in enumerate(events):
            y = Y if "PersonY" in event else None
            known[n, column] = row(phrase(relation, answers[n][0], X, y))
            for answer in source._base[relation].get(event, ()):
                if sentence := phrase(relation, answer, X, y):
                    triples.append((n, column, row(past(sentence))))
    return {
        "events": numpy.array([row(text) for text in texts]),
        "roles": numpy.array(roles),
        "known": known,
        "triples": numpy.array(triples),
    }


def questions():
    """MCScript and CosmosQA, each question with its answer and one wrong choice."""
    found = []
    for record in (*RecordFile(MCSCRIPT_TRAIN), *RecordFile(COSMOSQA_DEV)):
        parts = [row(" ".join(words)) for words in chunked(record.text.split(), 24)][:9]
        right = record.choices[record.label]
        for wrong in record.choices:
            if wrong != right and "None of the above" not in wrong + right:
                choices = [
                    row(" ".join([*record.question.split()[-14:], c])) for c in (right, wrong)
                ]
                found.append([*parts, *[0] * (9 - len(parts)), *choices])
    return numpy.array(found)


def main(folder):
    sources = {
        "built_in": ConsensusRetrieval(),
        "atomic": ConsensusRetrieval(str(DATA / "atomic/atomic_trn_sample.tsv")),
    }
    stories, means = story_cloze(sources)
    torch.save(means, f"{folder}/means.pt")
    data = {"stories": stories, "atomic": atomic(sources["atomic"]), "questions": questions()}
    data["texts"] = list(rows)
    with open(f"{folder}/data.pickle", "wb") as stream:
        pickle.dump(data, stream)


if __name__ == "__main__":
    main(sys.argv[1])
