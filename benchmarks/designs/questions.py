"""The matcher on MCScript, mixed with `minilm_lm`'s predictions: `questions.py RUN_FOLDER`."""

import json
import sys

import numpy
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import get_linear_schedule_with_warmup

from benchmarks.reporting import gain
from gdin_allennlp.comparison import difference
from gdin_allennlp.data.knowledge_match import anonymous
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.knowledge import KnowledgeRegression
from gdin_allennlp.knowledge.triples import SOCIAL_RELATIONS
from gdin_allennlp.modules.matcher import KnowledgeMatcher
from gdin_allennlp.schema import RELATIONS

NAMES = ("mcscript_train", "mcscript_dev", "story_cloze_dev")
SETS = {name: list(RecordFile(f"runs/study/scenes/{name}.jsonl")) for name in NAMES}
rows = {"": 0}


def number(texts, scene):
    return torch.tensor([rows.setdefault(text, len(rows)) for text in anonymous(texts, scene)])


DATA = {
    name: (
        [number([e.text for e in r.scene.events], r.scene) for r in records],
        torch.stack(
            [number([f"{r.question} {c}".strip() for c in r.choices], r.scene) for r in records]
        ),
        torch.tensor([r.label for r in records]),
    )
    for name, records in SETS.items()
}
for path, relations in (("data/atomic", SOCIAL_RELATIONS), (None, RELATIONS)):
    table = KnowledgeRegression(path).vectors([*rows], relations)
    table[0] = 0
    torch.manual_seed(1)
    matcher = KnowledgeMatcher(len(relations), 384)

    def scores(name, index):
        events, choices, _ = DATA[name]
        return matcher(
            table[pad_sequence([events[n] for n in index], True)], table[choices[index]]
        )[0]

    labels = DATA["mcscript_train"][2]
    optimizer, steps = torch.optim.AdamW(matcher.parameters(), 0.2), 3 * (len(labels) // 16 + 1)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    for _ in range(3):
        for index in torch.randperm(len(labels)).split(16):
            torch.nn.functional.cross_entropy(
                scores("mcscript_train", index), labels[index]
            ).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    for name, file in (("mcscript_dev", "dev"), ("story_cloze_dev", "story_cloze_dev")):
        labels = DATA[name][2]
        with torch.no_grad():
            scene = torch.cat(
                [scores(name, index) for index in torch.arange(len(labels)).split(64)]
            )
        text = torch.tensor(
            [json.loads(line)["probs"] for line in open(f"{sys.argv[1]}/{file}.jsonl")]
        ).log()
        right = {
            w: (text.lerp(scene, w).argmax(1) == labels).numpy() for w in (0, 0.25, 0.5, 0.65, 1)
        }
        print(path, name, {w: round(100 * r.mean(), 1) for w, r in right.items()})
        for kind in {None, *(r.fields.get("type") for r in SETS[name])}:
            kept = [n for n, r in enumerate(SETS[name]) if kind in (None, r.fields.get("type"))]
            print(
                " ",
                kind,
                difference(
                    right[0][None, kept], right[0.5][None, kept], [SETS[name][n].text for n in kept]
                ),
                flush=True,
            )
