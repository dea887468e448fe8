"""The knowledge sentences that moved each choice most."""

from collections.abc import Sequence

import numpy

from gdin_allennlp.schema import Json, Scene

_SENTENCES = 3
_LEAST_EFFECT = 0.005


def find_evidence(
    scene: Scene, relations: Sequence[str], contributions: numpy.ndarray
) -> list[list[Json]]:
    """`contributions` is (choices, events, relations): what each node adds to each final score.

    What a node adds to every choice alike moves none, so an effect is measured from the mean
    of the other choices.
    """
    count = len(contributions)
    effects = (contributions - contributions.mean(0)) * count / (count - 1)
    evidence: list[list[Json]] = []
    for own in effects:
        evidence.append([])
        for place in numpy.argsort(-abs(own), axis=None, kind="stable")[:_SENTENCES]:
            event, slot = divmod(int(place), len(relations))
            if abs(own[event, slot]) >= _LEAST_EFFECT:
                relation = str(relations[slot])
                evidence[-1].append(
                    {
                        "event": event,
                        "relation": relation,
                        "text": scene.events[event].answers_to(relation)[0].text,
                        "effect": round(float(own[event, slot]), 2),
                    }
                )
    return evidence
