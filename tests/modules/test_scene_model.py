import pytest
import torch
from allennlp.data import Batch, Instance
from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments

from gdin_allennlp import GdinError, SceneCollator, SceneModel, SceneRestorer
from gdin_allennlp.data.collator import find_entity
from tests.support import KNOWLEDGE

STORY = "Mia lost her keys. Raj helped her. It rained. Mia's son slept."


@pytest.fixture(scope="module")
def collator(tiny_encoder):
    return SceneCollator(tiny_encoder(), max_length=64)


@pytest.fixture
def model(tiny_encoder):
    torch.manual_seed(0)
    return SceneModel(AutoModel.from_pretrained(tiny_encoder())).eval()


def test_the_transformer_reads_texts_and_pairs_as_its_tokenizer_gives_them(
    collator, model, tiny_encoder
):
    states = model(**collator([STORY, (STORY, "Who?")])).last_hidden_state
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder())
    for own, texts in zip(states, [(STORY,), (STORY, "Who?")], strict=True):
        (expected,) = model.transformer(**tokenizer(*texts, return_tensors="pt")).last_hidden_state
        torch.testing.assert_close(own[: len(expected)], expected, atol=1e-5, rtol=0)


def test_a_character_has_a_vector_from_their_first_event_and_keeps_it_while_away(collator, model):
    output = model(**collator([{"text": STORY, "character": "raj", "event": 2}]))
    mia, raj, _ = output.characters[0].unbind(1)
    assert output.events.shape == (1, 4, 16) and output.scene.shape == (1, 16)
    assert not raj[0].any() and raj[1].any() and raj[1].equal(raj[3])
    assert not mia[0].equal(mia[1]) and not mia[1].equal(raj[1])
    assert output.asked[0].equal(raj[2])


@pytest.mark.parametrize(
    ("character", "entity"), [("Mia", 0), ("RAJ", 1), ("her son", 2), ("Mia's son", 2), ("Al", -1)]
)
def test_a_character_is_found_by_name_or_by_noun(restorer, character, entity):
    assert find_entity(restorer.restore(STORY), character) == entity


def test_an_example_does_not_depend_on_its_batch_or_on_the_framework(collator, model):
    examples = [{"text": STORY, "character": "Mia"}, "?!", " ".join([STORY] * 9)]
    fields = collator.fields(examples)
    together = model(**Batch([Instance({"x": field}) for field in fields]).as_tensor_dict()["x"])
    assert together.events[2].any(-1).sum() == 36
    for number, example in enumerate(examples):
        alone = model(**collator([example]))
        for name in ("scene", "asked"):
            torch.testing.assert_close(together[name][number], alone[name][0], atol=1e-4, rtol=0)


def test_hugging_faces_trainer_teaches_it_whom_a_question_is_about(
    collator, tiny_encoder, tmp_path
):
    names = ["Mia", "Raj", "Lucy", "Omar", "Nina", "Ivan"]
    examples = [
        {"text": f"{a} hit {b}.", "character": asked, "label": int(asked == b)}
        for a in names
        for b in names
        for asked in (a, b)
        if a != b
    ]
    torch.manual_seed(0)
    model = SceneModel(AutoModel.from_pretrained(tiny_encoder()), num_labels=2)
    settings = TrainingArguments(
        tmp_path, remove_unused_columns=False, learning_rate=0.01, num_train_epochs=5, use_cpu=True
    )
    trainer = Trainer(model, settings, collator, examples[:50])
    trainer.train()
    assert trainer.predict(examples[50:]).predictions.argmax(1).tolist() == [0, 1] * 5


def test_an_example_that_lost_its_text_is_told_why(collator):
    with pytest.raises(GdinError, match="remove_unused_columns=False"):
        collator([{"labels": 1}])


def test_a_restorer_takes_the_settings_that_a_config_has():
    restorer = SceneRestorer(knowledge={"type": "retrieval", "path": str(KNOWLEDGE)})
    assert restorer.restore("Mia lost her keys.").events[0].knowledge["xAttr"] == "Mia is forgetful"
