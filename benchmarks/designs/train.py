"""Cross-validates designs in two halves of Story Cloze dev: `train.py FOLDER JOB...`, in JSON."""

import json
import math
import pickle
import random
import sys
import tarfile
import time
from functools import cache

import numpy
import torch
import torch.nn.functional as F
from torch import nn

from benchmarks.designs.encoder import TOKENIZER, D, Encoder, mean

FOLDER = sys.argv[1]
with open(f"{FOLDER}/data.pickle", "rb") as stream:
    DATA = pickle.load(stream)
STORIES, ATOMIC, TEXTS = DATA["stories"], DATA["atomic"], DATA["texts"]
LABELS = torch.tensor(STORIES["label"])
RELATIONS = "xIntent xNeed xAttr xEffect xReact xWant oEffect oReact oWant".split()
NAMES = TOKENIZER.convert_tokens_to_ids(
    "tom anna john mary bob amy sam kate joe gina tim sarah fred lucy kelly mark".split()
)


@cache
def pieces(row):
    text = TEXTS[row]
    return text and TOKENIZER(text, add_special_tokens=False)["input_ids"][:32] or []


def joined(rows):
    return [piece for row in rows for piece in pieces(int(row))]


def as_text(known, relations):
    rows = dict.fromkeys(known[..., [RELATIONS.index(r) for r in relations.split()]].flatten())
    return [piece for row in rows if row for piece in (*pieces(int(row)), 1012)]


class Model(nn.Module):
    def __init__(self, job):
        super().__init__()
        self.job, self.encoder, self.scorer = job, Encoder(), nn.Linear(D, 1, bias=False)

    def forward(self, pairs):
        states, segments = self.encoder(pairs)
        pool = self.job.get("pool")
        vector = mean(states, segments >= (pool == "choice")) if pool else states[:, 0]
        return self.scorer(F.dropout(vector, 0.1, self.training))

    def stories(self, index, swapped=False):
        pairs = []
        for n in index:
            rows, known = STORIES["sentences"][n], STORIES["atomic"][(n + 7 * swapped) % 1871]
            for ending in (4, 5):
                first, second = joined(rows[:4]), joined([rows[ending]])
                if "append" in self.job:
                    first = first + as_text(known[2:4], self.job["append"])
                    second = second + as_text(STORIES["atomic"][n, ending], self.job.get("own", ""))
                pairs.append((first, second))
        return self(pairs).view(-1, 2)


def fit(model, losses, steps, lr):
    parameters = [p for p in model.parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(parameters, lr, weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda s: min((s + 1) / (0.1 * steps), (steps - s) / (0.9 * steps), 1)
    )
    model.train()
    seen = []
    for _, loss in zip(range(steps), losses):
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        seen.append(loss.item())
    return [round(float(part.mean()), 2) for part in numpy.array_split(seen, 5)]


def atomic_losses(model, job):
    """A wrong answer has the same relation, and an event with the same people."""
    triples = ATOMIC["triples"]
    wanted = [RELATIONS.index(r) for r in job.get("relations", " ".join(RELATIONS)).split()]
    triples = triples[numpy.isin(triples[:, 1], wanted)]
    kind = triples[:, 1] * 2 + (ATOMIC["roles"][triples[:, 0], 1] >= 0)
    groups = {k: triples[kind == k] for k in set(kind)}
    while True:
        names = dict(zip(NAMES, random.sample(NAMES, 2)))

        def named(sequence):
            return [names.get(piece, piece) for piece in sequence]

        if job["pretrain"] == "dual":
            drawn = [
                groups[k][numpy.random.randint(len(groups[k]), size=64)]
                for k in random.choices(kind, k=2)
            ]
            drawn = numpy.concatenate(drawn)
            rows = [*ATOMIC["events"][drawn[:, 0]], *drawn[:, 2]]
            states, segments = model.encoder([(named(pieces(int(r))), []) for r in rows])
            events, answers = F.normalize(mean(states, segments >= 0)).view(2, 2, 64, D)
            scores, right = 20 * events @ answers.mT, torch.arange(64).repeat(2)
            yield sum(F.cross_entropy(s.flatten(0, 1), right) for s in (scores, scores.mT)) / 2
            continue
        pairs = []
        for n in numpy.random.randint(len(triples), size=48):
            event, relation, answer = triples[n]
            first = joined([ATOMIC["events"][event]])
            if "append" in job:
                first = first + as_text(ATOMIC["known"][event], job["append"])
            wrong = random.choice(groups[kind[n]])[2]
            pairs += [(named(first), named(pieces(int(row)))) for row in (answer, wrong)]
        yield -model(pairs).view(-1, 2).log_softmax(1)[:, 0].mean()


def new_model(job):
    model, start = Model(job), job.get("start")
    if start and start.endswith(".tar.gz"):
        weights = torch.load(tarfile.open(start).extractfile("weights.th"))
        names = {k: k.replace("embedder.transformer_model", "encoder.bert") for k in weights}
        model.load_state_dict({names[k]: v for k, v in weights.items()}, strict=False)
    elif start:
        model.load_state_dict(torch.load(f"{FOLDER}/{start}.pt"), strict=False)
    return model


@torch.no_grad()
def predict(model, index, swapped=False):
    model.eval()
    return torch.cat([model.stories(part.tolist(), swapped) for part in index.split(32)]).diff()[
        :, 0
    ]


def run(job):
    seed, total = job.get("seed", 1), len(LABELS)
    for generator in (random.seed, numpy.random.seed, torch.manual_seed):
        generator(seed)
    if "pretrain" in job:
        model = new_model(job)
        curve = fit(model, atomic_losses(model, job), job["steps"], job.get("lr", 2e-4))
        torch.save(model.state_dict(), f"{FOLDER}/{job['name']}.pt")
        return curve, float(
            ((predict(model, torch.arange(600)) > 0) == LABELS[:600]).float().mean()
        )
    order = torch.tensor(numpy.random.default_rng(seed).permutation(total))
    scores = torch.zeros(2, total)
    for held in order.tensor_split(job.get("folds", 2))[::-1]:
        kept = order[~torch.isin(order, held)]
        model, kept, epochs = new_model(job), kept[: job.get("stories")], job.get("epochs", 3)
        losses = (
            F.cross_entropy(model.stories(index.tolist()), LABELS[index])
            for _ in range(epochs)
            for index in kept[torch.randperm(len(kept))].split(16)
        )
        curve = fit(model, losses, epochs * math.ceil(len(kept) / 16), job.get("lr", 1e-4))
        scores[:, held] = predict(model, held)
        if "append" in job:
            scores[1, held] = predict(model, held, True)
    torch.save(scores, f"{FOLDER}/{job['name']}.{seed}.scores")
    return curve, [round(100 * x, 1) for x in ((scores > 0) == LABELS).float().mean(1).tolist()]


if __name__ == "__main__":
    for line in sys.argv[2:]:
        start = time.time()
        print(line, *run(json.loads(line)), f"{time.time() - start:.0f}s", flush=True)
