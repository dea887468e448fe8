"""Fits the confidence in a file of learnt knowledge, by logistic regression on labelled guesses.

A guess that has no label yet is printed for labelling with --unlabelled.
"""

import argparse
import json
from pathlib import Path

import numpy
import torch
from more_itertools import map_reduce
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from gdin_allennlp.knowledge import LearntKnowledge
from pretraining.confidence_data import LABELS, Guess, guesses


def features(source: LearntKnowledge, found: list[Guess]) -> numpy.ndarray:
    events = list({guess.query.event: None for guess in found})
    vectors = dict(zip(events, source.embed_events(events), strict=True))
    rows = {}
    for relation, own in map_reduce(found, lambda guess: guess.query.relation).items():
        asked = torch.stack([vectors[guess.query.event] for guess in own])
        numbers, _, of_answers = source.guesses(asked, relation)
        phrases = source.phrases(relation)
        for guess, some, table in zip(own, numbers.tolist(), of_answers, strict=True):
            rows[guess] = table[[phrases[number] for number in some].index(guess.phrase)]
    return torch.stack([rows[guess] for guess in found]).double().numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, metavar="FILE.npz", help="it is changed in place")
    parser.add_argument("--unlabelled", action="store_true")
    args = parser.parse_args()
    source = LearntKnowledge(str(args.weights), min_confidence=0)
    labels, every = json.loads(LABELS.read_text()), list(guesses(source))
    if args.unlabelled:
        for guess in every:
            if guess.key not in labels:
                print(guess.key, guess.text, "=>", guess.sentence)
        return
    found = [guess for guess in every if guess.key in labels]
    inputs, targets = features(source, found), [labels[guess.key] for guess in found]
    # The features say which relation it is, so there is no need of an intercept.
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    texts = [guess.text for guess in found]
    held_out = cross_val_predict(
        model, inputs, targets, groups=texts, cv=GroupKFold(), method="decision_function"
    )
    print(
        f"{len(found):,} labels. Area under the ROC curve: {roc_auc_score(targets, held_out):.3f}"
    )
    arrays = dict(numpy.load(args.weights, allow_pickle=False))
    arrays["confidence"] = model.fit(inputs, targets).coef_[0].astype("float32")
    numpy.savez_compressed(args.weights, allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
