"""The source is asked about what really happened, and its answers go to the right people."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdin_allennlp.knowledge import KnowledgeSource
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.scenes.restorer import Detail
from gdin_allennlp.schema import Record, Relation

OF_A_WISHER = {"xIntent", "xWant", "xAttr", "xReact"}


class Echo(KnowledgeSource):
    """Each answer tells the relation and the prompt that it was asked for."""

    def answer(self, queries):
        openings = {"Effect": "gets", "React": "happy", "Attr": "kind"}
        return [
            f"{openings.get(relation[1:], 'to see')} {relation} {event.replace(' ', ' / ')}"
            for event, relation in queries
        ]


@pytest.fixture(scope="module")
def event_of():
    restorer = SceneRestorer(knowledge=Echo(), relations=list(Relation))
    return lambda *sentences, detail=None: restorer.restore(sentences, detail).events[-1]


VERBS = [
    ("follows", "followed", "followed", "following"),
    ("sees", "saw", "seen", "seeing"),
    ("forgives", "forgave", "forgiven", "forgiving"),
    ("invites", "invited", "invited", "inviting"),
]
VOICES = [
    ("was {2}", "{1}"),
    ("got {2}", "{1}"),
    ("is {2}", "{0}"),
    ("has been {2}", "has {2}"),
    ("had been {2}", "had {2}"),
    ("was being {2}", "was {3}"),
]


@given(
    st.permutations(["Paul", "Rita", "Susan"]),
    st.sampled_from(VERBS),
    st.sampled_from(VOICES),
    st.sampled_from(["", " in the park"]),
)
def test_a_passive_gives_only_sentences_of_its_active_form(event_of, names, verb, voices, place):
    patient, agent, _ = names
    passive = event_of(f"{patient} {voices[0].format(*verb)} by {agent}{place}.")
    active = event_of(f"{agent} {voices[1].format(*verb)} {patient}{place}.")
    assert (passive.person_x.name, passive.person_y.name) == (patient, agent)
    assert passive.knowledge == {
        mine + kind: active.knowledge[theirs + kind]
        for mine, theirs in ("xo", "ox")
        for kind in ("Effect", "React", "Want")
    }


@pytest.mark.parametrize(
    ("sentence", "prompt"),
    [
        ("Paul got promoted.", "PersonX promoted PersonY"),
        ("Paul was given a scarf by Rita.", "PersonX gave PersonY a scarf"),
        ("Paul was laughed at by the children.", "PersonX laughed at PersonY"),
        ("Paul was stung by a wasp.", "a wasp stung PersonY"),
        ("Paul stole a van and was arrested.", "PersonX arrested PersonY"),
        ("Paul was not invited by Rita.", "PersonX refuses PersonY"),
    ],
)
def test_a_patient_gets_what_the_active_event_does_to_others(event_of, sentence, prompt):
    event = event_of(sentence)
    assert event.prompt == prompt
    assert {r for r in event.knowledge if r.startswith("x")} == {"xEffect", "xReact", "xWant"}
    assert event.knowledge["xEffect"].startswith("Paul gets oEffect")


def test_a_bystander_is_not_taken_for_the_agent(event_of):
    event = event_of("Paul was taken to a doctor.")
    assert event.person_y.text == "doctor"
    assert set(event.knowledge) == {"xEffect", "xReact", "xWant"}


def test_an_agent_whose_patient_is_a_thing_gets_the_doers_answers(event_of):
    event = event_of("The fence was painted by Rita.")
    assert event.prompt == "PersonX painted the fence"
    assert event.knowledge["oEffect"].startswith("Rita gets xEffect")


def test_a_thing_has_no_intent_even_for_a_model_that_reads_absent_people(event_of):
    event = event_of("The thunder woke Rita.", detail=Detail(absent_people=True))
    assert set(event.answers) == {"oEffect", "oReact", "oWant"}


@pytest.mark.parametrize("state", ["was tired", "was excited", "got married", "was born in Rome"])
def test_a_state_is_no_passive(event_of, state):
    event = event_of(f"Paul {state}.")
    assert event.prompt == f"PersonX {state}"
    assert "xIntent" in event.knowledge


@pytest.mark.parametrize(
    "sentence",
    [
        "Paul never kicked Rita.",
        "Paul was not bitten by Rita.",
        "Paul did not call or visit Rita.",
        "Nobody pushed Paul.",
        "Paul no longer smokes.",
        "Paul nearly fell.",
        "Did Paul kiss Rita?",
        "Paul should've called Rita.",
        "Paul might sell the house.",
        "If Paul had asked, he would have won.",
        "Paul will be punished.",
        "Give Paul the keys.",
    ],
)
def test_nothing_is_asked_where_nothing_is_sure(event_of, sentence):
    event = event_of(sentence)
    assert event.knowledge == {}


@pytest.mark.parametrize(
    ("sentence", "prompt"),
    [
        ("Rita didn't get the part.", "PersonX is disappointed"),
        ("Rita couldn't open the jar.", "PersonX fails"),
        ("Rita failed to open the jar.", "PersonX fails"),
        ("Rita looked but found nothing.", "PersonX fails"),
        ("Rita did not like the soup.", "PersonX dislikes the soup"),
        ("Rita had no umbrella.", "PersonX lacks umbrella"),
        ("Rita refused to pay Paul.", "PersonX refuses PersonY"),
        ("Rita wouldn't lend Paul her pen.", "PersonX refuses PersonY"),
        ("Rita said no.", "PersonX refuses"),
        ("Rita threatened to sue Paul.", "PersonX threatens PersonY"),
        ("Rita couldn't wait.", "PersonX is excited"),
        ("Rita realized she had no ticket.", "PersonX lacks ticket"),
        ("Rita decided to move.", "PersonX decided to move"),
        ("Rita managed to escape.", "PersonX managed to escape"),
    ],
)
def test_what_did_happen_is_asked_about_instead(event_of, sentence, prompt):
    event = event_of(sentence)
    assert event.prompt == prompt
    assert "xEffect" in event.knowledge


@pytest.mark.parametrize("wish", ["wanted to", "hopes to", "is going to", "will", "tried to"])
def test_a_wish_has_no_effects_and_nothing_for_the_other(event_of, wish):
    assert set(event_of(f"Paul {wish} marry Rita.").knowledge) == OF_A_WISHER


def test_an_order_has_no_effects(event_of):
    assert set(Relation) - set(event_of("Paul told Rita to jump.").knowledge) == {
        "xEffect",
        "oEffect",
    }


def test_a_refusal_by_the_other_person_is_the_outcome(event_of):
    event = event_of("Paul asked Rita to dance, but she refused.")
    assert event.knowledge["xReact"].startswith("Paul feels happy oReact")
    assert event.knowledge["oReact"].startswith("Rita feels happy xReact")


@pytest.mark.parametrize(
    ("sentence", "prompt"),
    [
        ("Paul trained but lost.", "PersonX trained but lost"),
        (
            "On Monday the coach benched the goalkeeper after a video showed a late tackle.",
            "PersonX benched PersonY",
        ),
        ("Rita, 31, sold her shop last week.", "PersonX sold PersonX's shop"),
        ("The baker, who hated the tailor, burned the bread.", "PersonX burned the bread"),
        ("Paul cried when Rita won.", "PersonX cried"),
        ("A cyclist broke a window, police said.", "PersonX broke a window"),
        ('"Burn the ships," said the captain.', "PersonX speaks"),
        ('"Did you win?" Rita asked Paul.', "PersonX asks PersonY a question"),
    ],
)
def test_a_sentence_is_asked_about_by_its_peoples_clause(event_of, sentence, prompt):
    assert event_of(sentence).prompt == prompt


def test_someone_whom_the_prompt_leaves_out_gets_no_knowledge(event_of):
    event = event_of("Paul cried when Rita won.")
    assert event.person_y.name == "Rita"
    assert all(relation.startswith("x") for relation in event.knowledge)


def test_a_dropped_i_is_the_narrator(restorer):
    first, second = restorer.restore("I met Rita. Gave her the keys.").events
    assert (second.person_x.text, second.person_x.name) == ("Gave", "I")
    assert [person.entity for person in second.roles] == [person.entity for person in first.roles]
    assert second.prompt == "PersonX gave PersonY the keys"
    assert second.knowledge["xAttr"] == "I am kind"


@pytest.mark.parametrize("sentence", ["Walked to work.", "Didn't pass.", "Finally sold the car."])
def test_the_narrator_needs_no_other_i(event_of, sentence):
    assert event_of(sentence).person_x.name == "I"


@pytest.mark.parametrize(
    "sentence",
    ["Walk to work.", "Put the bag down.", "Don't move.", "Saved by a parrot.", "Went home?"],
)
def test_an_order_a_headline_or_a_question_has_no_narrator(event_of, sentence):
    assert event_of(sentence).person_x is None


def test_a_fragment_in_someone_elses_story_has_no_narrator(event_of):
    assert event_of("Rita studied hard.", "Got a good job.").person_x is None


def test_a_choice_with_no_person_is_asked_about_the_questions(restorer):
    fields = {
        "passage": "Rita won.",
        "question": "How would Rita feel?",
        "choices": ["Glad.", "Sad."],
    }
    (record,) = restorer.add_scenes([Record.from_json(fields)])
    assert record.scene.choices[0].prompt == "PersonX Glad"
    assert "xEffect" in record.scene.choices[0].knowledge
