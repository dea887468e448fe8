import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gdin_allennlp.errors import SettingsError
from gdin_allennlp.modules.matcher import KnowledgeMatcher

RELATIONS, DIM = 3, 4


def by_the_equation(matcher, events, choice):
    attention = [
        matcher.likeness * sum(map(torch.dot, event, choice)) / RELATIONS
        + matcher.places[min(3, len(events) - 1 - number)]
        for number, event in enumerate(events)
    ]
    weights = torch.cat(attention).softmax(0) if events else []
    passage = sum(map(torch.mul, weights, events), torch.zeros(RELATIONS, DIM))
    score = 0
    for r in range(RELATIONS):
        score += 0.025 * matcher.own[r] @ choice[r] + matcher.shared[r] @ (passage[r] * choice[r])
        score += sum(matcher.pairs[r, s] * passage[r] @ choice[s] for s in range(RELATIONS))
    return score.item(), [weight.item() for weight in weights]


@given(st.lists(st.lists(st.booleans(), min_size=6, max_size=6), min_size=1, max_size=3))
def test_scores_follow_the_equation_whichever_events_are_absent(present):
    torch.manual_seed(0)
    matcher, present = KnowledgeMatcher(RELATIONS, DIM), torch.tensor(present)
    for parameter in matcher.parameters():
        torch.nn.init.normal_(parameter)
    events = torch.randn(*present.shape, RELATIONS, DIM) * present[..., None, None]
    choices = torch.randn(len(present), 2, RELATIONS, DIM)
    scores, weights = matcher(events, choices)
    for row, there in enumerate(present):
        for n, choice in enumerate(choices[row]):
            score, expected = by_the_equation(matcher, list(events[row, there]), choice)
            assert scores[row, n].item() == pytest.approx(score, abs=1e-4)
            assert weights[row, n, there].tolist() == pytest.approx(expected, abs=1e-5)
            assert not weights[row, n, ~there].any()
    scores.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in matcher.parameters())


def test_it_learns_a_rule_that_needs_both_the_passage_and_the_choice():
    """The right choice's second relation repeats the first of the last event."""
    torch.manual_seed(0)
    events, choices = torch.randn(2, 600, 3, RELATIONS, DIM)
    choices[:, 0, 1] = events[:, -1, 0]
    matcher = KnowledgeMatcher(RELATIONS, DIM)
    optimizer = torch.optim.Adam(matcher.parameters(), 0.1)
    for _ in range(40):
        optimizer.zero_grad()
        (-matcher(events[:400], choices[:400]).scores.log_softmax(1)[:, 0].mean()).backward()
        optimizer.step()
    scores, weights = matcher(events[400:], choices[400:])
    assert (scores.argmax(1) == 0).float().mean() > 0.75 and weights[..., -1].mean() > 0.8
    assert matcher.pairs.argmax() == 1


def test_knowledge_of_another_shape_is_refused():
    with pytest.raises(SettingsError, match='has 2 "relations" and a "dim" of 4'):
        KnowledgeMatcher(RELATIONS, DIM)(*torch.ones(2, 1, 2, 2, DIM))
