"""Cross-validates designs on Story Cloze dev. All folds and seeds train at once, as one stack."""

import json
import lzma
import math
import os
import pickle
import sys
import time
import traceback

import numpy
import torch
import torch.nn.functional as F
from torch import nn

FOLDER, OUT = sys.argv[1:3]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
QUICK = DEVICE == "cpu"
RELATIONS = "xIntent xNeed xAttr xEffect xReact xWant oEffect oReact oWant".split()
SETS = {
    "paper": "xIntent xEffect oEffect xAttr",
    "forward": "xEffect xReact xWant oReact",
    "feeling": "xAttr xReact oReact",
    "backward": "xIntent xNeed xAttr xReact",
    "all": " ".join(RELATIONS),
    "none": "",
}
D, WIDTH, FOLDS = 384, 32, 5
torch.backends.cuda.enable_cudnn_sdp(False)  # It makes a new plan for each length.


def tensor(value):
    return torch.as_tensor(value, device=DEVICE)


def columns(name):
    return [RELATIONS.index(relation) for relation in SETS[name].split()]


with lzma.open(f"{FOLDER}/data.xz") as stream:
    DATA = pickle.load(stream)
PRETRAINED = {k: v.float().to(DEVICE) for k, v in torch.load(f"{FOLDER}/weights.pt").items()}
TABLE = tensor(DATA["table"].astype("int32")).long()
LENGTHS = (TABLE > 0).sum(1)
CLS, SEP, STOP = (len(TABLE) - n for n in (3, 2, 1))
STORIES = {k: tensor(v) for k, v in DATA["stories"].items()}
ATOMIC = {k: tensor(v) for k, v in DATA["atomic"].items()}
QUESTIONS = tensor(DATA["questions"])
RENAMES = tensor(DATA["renames"].astype("int32")).long()


def join(first, second, rename):
    """Rows of the table become [CLS] first [SEP] second [SEP]. Also gives each row's start."""
    edge = first.new_ones(*first.shape[:-1], 1)
    parts = [edge * CLS, first, edge * SEP] + ([] if second is None else [second, edge * SEP])
    rows = torch.cat(parts, -1)
    lengths = LENGTHS[rows]
    ends = lengths.cumsum(-1)
    places = torch.arange(int(ends.max()), device=DEVICE).expand(*rows.shape[:-1], -1)
    part = torch.searchsorted(ends, places.contiguous(), right=True)
    inside, part = part < rows.size(-1), part.clamp(max=rows.size(-1) - 1)
    starts = ends - lengths
    tokens = TABLE[rows.gather(-1, part), (places - starts.gather(-1, part)).clamp(max=WIDTH - 1)]
    if rename is not None:
        tokens = RENAMES[rename.view(*rename.shape, *[1] * (tokens.dim() - rename.dim())), tokens]
    return tokens * inside, (part > first.size(-1) + 1).long(), starts


class Stack(nn.Module):
    """K copies of MiniLM and a design's layers, with a leading dimension of K everywhere."""

    def __init__(self, k, job, start):
        super().__init__()
        self.k, self.job = k, job
        weights = {name: value.expand(k, *value.shape) for name, value in PRETRAINED.items()}

        def linear(name, a, b, std=None):
            weights[name + "_w"] = torch.randn(k, a, b, device=DEVICE) * (std or a**-0.5)
            weights[name + "_b"] = torch.zeros(k, b, device=DEVICE)

        linear("new_text", D, 1, 0.03)
        if job.get("view"):
            linear("new_view", D, 1, 0.03)
        if job.get("graph"):
            for name in ("inner", "cross", "query"):
                linear("new_" + name, D, D)
            linear("new_pool", D, 1, 0.03)
            linear("new_scene", 3 * D if job["graph"] == "rich" else D, 1, 0.03)
            weights["new_slots"] = torch.zeros(k, 12, D, device=DEVICE)
        if job.get("match"):
            weights["new_pairs"] = torch.zeros(k, 2, 4, 10, 10, device=DEVICE)
            weights["new_own"] = torch.zeros(k, 10, D, device=DEVICE)
        for name, value in (start or {}).items():
            if name in weights and not (name.startswith("new") and job.get("fresh")):
                weights[name] = value.expand(k, *value.shape[1:])
        self.p = nn.ParameterDict({n: nn.Parameter(v.clone()) for n, v in weights.items()})
        for name, parameter in self.p.items():
            parameter.requires_grad = name.startswith("new") or not job.get("frozen")

    def linear(self, name, x):
        y = torch.baddbmm(self.p[name + "_b"][:, None], x.flatten(1, -2), self.p[name + "_w"])
        return y.view(*x.shape[:-1], -1)

    def drop(self, x):
        return F.dropout(x, 0.1, self.training)

    def norm(self, name, x):
        weight, bias = (self.p[name + end][:, None, None] for end in ("_w", "_b"))
        return torch.addcmul(bias, F.layer_norm(x, (D,), eps=1e-12), weight)

    def encode(self, tokens, segments):
        shape = tokens.shape
        tokens, segments = tokens.flatten(1, -2), segments.flatten(1, -2)
        k, b, length = tokens.shape
        words = self.p["words"]
        offset = torch.arange(k, device=DEVICE)[:, None, None] * words.size(1)
        x = F.embedding(tokens + offset, words.flatten(0, 1)) + self.p["places"][:, None, :length]
        kinds = self.p["segments"][:, None, None]
        x = x + torch.where(segments[..., None] > 0, kinds[..., 1, :], kinds[..., 0, :])
        x = self.drop(self.norm("norm", x))
        mask = (tokens > 0).view(k * b, 1, 1, length)
        for n in range(1 if QUICK else 6):
            qkv = self.linear(f"qkv{n}", x).view(k * b, length, 3, 12, 32).permute(2, 0, 3, 1, 4)
            y = F.scaled_dot_product_attention(*qkv, mask, 0.1 * self.training)
            y = self.linear(f"out{n}", y.transpose(1, 2).reshape(k, b, length, D))
            x = self.norm(f"a{n}", x + self.drop(y))
            y = self.linear(f"down{n}", F.gelu(self.linear(f"up{n}", x)))
            x = self.norm(f"b{n}", x + self.drop(y))
        return x.view(*shape, D)

    def summary(self, states, tokens, mean):
        mask = (tokens > 0)[..., None]
        return (states * mask).sum(-2) / mask.sum(-2) if mean else states[..., 0, :]

    def sentences(self, rows, rename, mean):
        """A vector for each row that is not 0, in two groups by length."""
        if not rows.numel():
            return torch.zeros(*rows.shape, D, device=DEVICE)
        flat = rows.flatten(1)
        lengths, order = LENGTHS[flat].sort(1, descending=True)
        count = max(8, int((lengths > 0).sum(1).max()))
        if rename is not None:
            rename = rename.view(*rename.shape, *[1] * (rows.dim() - 2)).expand_as(rows).flatten(1)
        vectors = []
        for part in order[:, :count].tensor_split([count // 5], 1):
            names = None if rename is None else rename.gather(1, part)
            tokens, segments, _ = join(flat.gather(1, part)[..., None], None, names)
            vectors.append(self.summary(self.encode(tokens, segments), tokens, mean))
        found = torch.cat(vectors, 1).float()
        out = found.new_zeros(*flat.shape, D)
        out = out.scatter(1, order[:, :count, None].expand(-1, -1, D), found)
        return out.view(*rows.shape, D) * (rows > 0)[..., None]

    def forward(self, batch):
        """The text's scores and the scene's. Shape: (K, batch, choices)"""
        job, rename, e = self.job, batch.get("rename"), batch["events"]
        c = batch["sentences"].size(2) - e

        def by_choice(x):
            """(K, batch, events + choices, ...) gives (K, batch, choices, events + 1, ...)."""
            own = x[:, :, None, :e].expand(-1, -1, c, *[-1] * (x.dim() - 2))
            return torch.cat([own, x[:, :, e:, None]], 3)

        def as_text(known, name):
            picked = known[..., columns(name)].flatten(3)
            return torch.stack([picked, (picked > 0) * STOP], -1).flatten(3)

        rows = by_choice(batch["sentences"])
        first, second = rows[..., :e], rows[..., e:]
        known = by_choice(batch["known"])
        last = known[..., max(0, e - job.get("last", 2)) : e, :]
        if "append" in job:
            first = torch.cat([first, as_text(last, job["append"][0])], -1)
            second = torch.cat([second, as_text(known[..., e:, :], job["append"][1])], -1)
        tokens, segments, starts = join(first, second, rename)
        states = self.encode(tokens, segments)
        summary = self.summary(states, tokens, job.get("mean"))
        text = self.linear("new_text", self.drop(summary))[..., 0].float()
        scene = torch.zeros_like(text)
        if "view" in job:
            other = torch.cat([rows[..., e:], as_text(known[..., e:, :], job["view"][1])], -1)
            own = rows[..., :e] if job["view"][0] == "text" else as_text(last, job["view"][0])
            tokens, segments, _ = join(own, other, rename)
            view = self.summary(self.encode(tokens, segments), tokens, job.get("mean"))
            scene = scene + self.linear("new_view", self.drop(view))[..., 0]
        picked = columns(job.get("relations", "paper"))
        entities = by_choice(batch["entities"])
        if job.get("match"):
            own = torch.cat([batch["sentences"][..., None], batch["known"][..., picked]], -1)
            # Shape: (K, batch, choices, events + 1, slots, D)
            vectors = by_choice(F.normalize(self.sentences(own, rename, True), dim=-1))
            slots = tensor([0, *(n + 1 for n in picked)])
            cosines = torch.einsum(
                "kbcerd,kbcsd->kbcers", vectors[:, :, :, :e], vectors[:, :, :, e]
            )
            pairs = self.p["new_pairs"][:, :, 4 - e :][..., slots, :][..., slots]
            same = entities[..., :e, 0] == entities[..., e:, 0]
            weights = (0.5 + 10 * pairs[:, None, None, 0]) + same[..., None, None] * 10 * pairs[
                :, None, None, 1
            ]
            scene = scene + (cosines * weights).sum((3, 4, 5)) * 4 / len(slots)
            alone = vectors[:, :, :, e] * self.p["new_own"][:, None, None, slots]
            scene = scene + 20 * alone.sum((3, 4))
        if job.get("graph"):
            rich = job["graph"] == "rich"
            n = e + rich
            starts = torch.cat([starts[..., 1 : e + 1], starts[..., first.size(-1) + 2, None]], -1)
            starts, lengths = starts[..., :n], LENGTHS[rows[..., :n]]
            places = torch.arange(states.size(-2), device=DEVICE)
            inside = (starts[..., None] <= places) & (places < (starts + lengths)[..., None])
            events = states[..., None, :, :].masked_fill(~inside[..., None], -1e4).amax(-2)
            roles = by_choice(batch["roles"])[..., :n, :]
            at = (starts[..., None] + roles).flatten(3).clamp(min=0)
            people = states.gather(3, at[..., None].expand(-1, -1, -1, -1, D)).unflatten(3, (n, 2))
            own = batch["known"][..., picked]
            if not rich:
                own = own * (torch.arange(e + c, device=DEVICE) < e)[:, None]
            vectors = by_choice(self.sentences(own, rename, rich))[..., :n, :, :]
            nodes = torch.cat([events[..., None, :], people, vectors], -2)
            present = torch.cat(
                [lengths[..., None] > 0, roles >= 0, known[..., :n, picked] > 0], -1
            )
            nodes = self.graph(nodes, present, entities[..., :n, :], picked, rich)
            if rich:
                choice, context = nodes[..., e, 0, :], nodes[..., :e, :, :].flatten(3, 4)
                scores = (context * self.linear("new_query", choice)[..., None, :]).sum(-1) / D**0.5
                scores = scores.masked_fill(~present[..., :e, :].flatten(3), -1e4)
                read = (scores.softmax(-1)[..., None] * context).sum(-2)
                vector = torch.cat([choice, read, choice * read], -1)
            else:
                events = nodes[..., 0, :]
                vector = (self.linear("new_pool", events).tanh().softmax(-2) * events).sum(-2)
            scene = scene + self.linear("new_scene", self.drop(vector))[..., 0]
        return text, scene.float()

    def graph(self, nodes, present, entities, picked, rich):
        n, slots = present.shape[-2:]
        edges = torch.eye(slots, device=DEVICE)
        edges[0] = 1
        for slot, column in enumerate(picked, 3):
            edges[1 if RELATIONS[column][0] == "x" else 2, slot] = 1

        def normalised(edges, present):
            adjacency = (edges * present[..., None] * present[..., None, :]).float()
            scale = adjacency.sum(-1).clamp(min=1).rsqrt()
            return scale[..., None] * adjacency * scale[..., None, :]

        inner = normalised((edges + edges.T) > 0, present)
        order = torch.arange(3 * n, device=DEVICE)
        distance = (order[:, None] // 3 - order // 3).abs()
        chain = (distance == 1) & (order % 3 == 0) & (order[:, None] % 3 == 0)
        entity = F.pad(entities, (1, 0), value=-1).flatten(3)
        same = (entity[..., None] == entity[..., None, :]) & (entity[..., None] >= 0)
        cross = chain | (order[:, None] == order) | (same & (distance > 0))
        cross = normalised(cross, present[..., :3].flatten(3))
        if rich:
            kinds = self.p["new_slots"][:, [0, 1, 2, *(3 + column for column in picked)]]
            nodes = F.layer_norm(nodes, (D,)) + 10 * kinds[:, None, None, None]
        nodes = nodes * present[..., None]

        def step(graph, x, name):
            y = F.relu(graph @ self.linear(name, x)).float()
            return F.layer_norm(x + y, (D,)) if rich else y

        nodes = step(inner, nodes, "new_inner")
        shared = step(cross, nodes[..., :3, :].flatten(3, 4), "new_cross").unflatten(3, (n, 3))
        return step(inner, torch.cat([shared, nodes[..., 3:, :]], -2), "new_inner")


def fit(model, batches, steps, lr):
    job = model.job
    groups = [
        {
            "params": [
                p for n, p in model.p.items() if n.startswith("new") == new and p.requires_grad
            ]
        }
        for new in (True, False)
    ]
    groups[0]["lr"] = job.get("new_lr", lr)
    optimizer = torch.optim.AdamW(groups, lr, weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda s: min((s + 1) / (0.1 * steps), (steps - s) / (0.9 * steps), 1)
    )
    model.train()
    for _, batch in zip(range(1 if QUICK else steps), batches):
        with torch.autocast(DEVICE, torch.bfloat16):
            text, scene = model(batch)
        own_losses = job.get("aux") and batch.get("has_scene", True)
        parts = (text, scene) if own_losses else (text + scene,)
        labels = batch["label"].flatten()
        loss = sum(F.cross_entropy(part.flatten(0, 1), labels) for part in parts)
        (loss * model.k).backward()
        grads = [p.grad for p in model.parameters() if p.grad is not None]
        norm = torch.stack([g.flatten(1).norm(dim=1) for g in grads]).norm(dim=0).clamp(min=1)
        for grad in grads:
            grad /= norm.view(-1, *[1] * (grad.dim() - 1))
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


def stories(index, job, swapped=False):
    batch = {key: STORIES[key][index] for key in ("sentences", "roles", "entities", "label")}
    known = STORIES[job.get("source", "atomic")]
    batch["known"] = known[(index + 7) % len(known) if swapped else index]
    if job.get("endings_only"):
        batch["sentences"][..., :4] = 0
    return {**batch, "events": 4}


def atomic_batches(size, relations, wrong=2):
    triples = ATOMIC["triples"]
    triples = triples[torch.isin(triples[:, 1], tensor(columns(relations)))]
    # A wrong answer has the same relation, and an event with the same people.
    kind = triples[:, 1] * 2 + (ATOMIC["roles"][triples[:, 0], 1] >= 0)
    kind, order = kind.sort()
    triples, counts = triples[order], kind.bincount()
    starts = counts.cumsum(0) - counts
    while True:
        for index in torch.randperm(len(triples), device=DEVICE).split(size)[:-1]:
            event, own = triples[index, 0], kind[index, None]
            others = starts[own] + (torch.rand(size, wrong, device=DEVICE) * counts[own]).long()
            rows = [ATOMIC["events"][event, None], triples[index, 2:], triples[others, 2]]
            roles = torch.full((size, 2 + wrong, 2), -1, device=DEVICE)
            roles[:, 0], roles[:, 1:, 0] = ATOMIC["roles"][event], 0
            entities = torch.where(roles >= 0, tensor([0, 1]), -1)
            entities[:, 1:, 0] = (triples[index, 1:2] >= 6).long()
            known = F.pad(ATOMIC["known"][event, None], (0, 0, 0, 1 + wrong))
            batch = {"sentences": torch.cat(rows, 1), "roles": roles, "entities": entities}
            batch.update(
                known=known, label=event * 0, rename=torch.randint_like(event, len(RENAMES))
            )
            yield {**{k: v[None] for k, v in batch.items()}, "events": 1}


def question_batches(size):
    while True:
        for index in torch.randperm(len(QUESTIONS), device=DEVICE).split(size):
            rows = QUESTIONS[index][None]
            empty = rows[..., None] * 0
            yield {
                "sentences": rows,
                "known": empty.expand(-1, -1, -1, 9),
                "entities": empty.expand(-1, -1, -1, 2),
                "label": index[None] * 0,
                "events": 9,
            }


STARTS = {}


def pretrained(stages, job):
    """Each stage is a data set, its steps and its rate. With "with_scene", the design trains too."""
    if not stages:
        return None
    design = job if job.get("with_scene") else {"mean": job.get("mean")}
    key = json.dumps([stages, design.get("name"), design.get("mean")])
    if key not in STARTS:
        torch.manual_seed(0)
        model = Stack(1, design, pretrained(stages[:-1], job))
        kind, steps, lr = stages[-1]
        size = 4 if QUICK else 64 if kind == "questions" else 384
        batches = question_batches(size) if kind == "questions" else atomic_batches(size, kind)
        fit(model, batches, steps, lr)
        STARTS[key] = {name: value.detach() for name, value in model.p.items()}
    return STARTS[key]


def run(job):
    seeds, total, size = 1 if QUICK else job.get("seeds", 2), len(STORIES["label"]), 16
    start = pretrained(job.get("pre"), job)
    torch.manual_seed(job.get("seed", 1))
    held, kept = [], []
    for seed in range(job.get("seed", 1), job.get("seed", 1) + seeds):
        order = numpy.random.default_rng(seed).permutation(total)
        for fold in range(FOLDS):
            rolled = numpy.roll(order, -375 * fold)
            held.append(rolled[:375])
            kept.append(rolled[375:][: job.get("stories")])
    held, kept = tensor(numpy.stack(held)), tensor(numpy.stack(kept))
    model, epochs = Stack(len(held), job, start), job.get("epochs", 3)
    size = 2 if QUICK else size
    batches = (
        stories(index, job)
        for _ in range(epochs)
        for index in kept.gather(1, torch.rand(kept.shape, device=DEVICE).argsort(1)).split(size, 1)
    )
    fit(model, batches, epochs * math.ceil(kept.size(1) / size), job.get("lr", 1e-4))
    model.eval()
    scores = torch.zeros(2, 2, seeds, total, device=DEVICE)
    seed_of = torch.arange(len(held), device=DEVICE)[:, None] // FOLDS
    with torch.no_grad(), torch.autocast(DEVICE, torch.bfloat16):
        for swapped in (0, 1):
            for index in held[:, : 2 if QUICK else None].split(75, 1):
                for part, both in enumerate(model(stories(index, job, swapped))):
                    scores[swapped, part, seed_of, index] = both[..., 1] - both[..., 0]
    return scores.cpu().numpy()


def main():
    with open(sys.argv[3]) as stream:
        jobs = json.load(stream)[int(sys.argv[4])]
    labels, results = DATA["stories"]["label"], {}
    for job in jobs:
        start = time.time()
        try:
            scores = results[job["name"]] = run(job)
        except Exception:
            print(job["name"], traceback.format_exc()[-600:], flush=True)
            continue
        parts = (scores[0].sum(0), scores[0, 0], scores[0, 1], scores[1].sum(0))
        figures = " ".join(f"{100 * ((part > 0) == labels).mean():.1f}" for part in parts)
        print(f"{job['name']:<30}{figures} {time.time() - start:.0f}s", flush=True)
        numpy.savez(f"{OUT}/partial.{sys.argv[4]}.npz", **results)
        os.replace(f"{OUT}/partial.{sys.argv[4]}.npz", f"{OUT}/scores{sys.argv[4]}.npz")


if __name__ == "__main__":
    main()
