"""AllenNLP's own check: train, save, load, and compare gradients, batches and outputs."""

import json

import pytest
from allennlp.common.testing import ModelTestCase

from tests.support import STORIES, small_config


class TestSaving(ModelTestCase):
    @pytest.mark.parametrize("variant", ["lm", "flat", "plane", "gdin", "gdin_frozen", "best"])
    def test_a_loaded_model_is_the_trained_one(self, tiny_encoder, variant):
        config = small_config(tiny_encoder(), f"story_cloze/minilm_{variant}")
        config["validation_data_path"] = str(STORIES)
        (self.TEST_DIR / "config.json").write_text(json.dumps(config))
        self.ensure_model_can_train_save_and_load(self.TEST_DIR / "config.json")

    def test_the_documented_names_are_the_shared_model(self, tiny_encoder):
        config = small_config(tiny_encoder(), "story_cloze/minilm_gdin")
        config["validation_data_path"] = str(STORIES)
        encoder = config["model"].pop("scene_encoder")
        config["model"].update(type="scene_mc", scene_scorer={"type": "graph", "encoder": encoder})
        (self.TEST_DIR / "config.json").write_text(json.dumps(config))
        model, _ = self.ensure_model_can_train_save_and_load(self.TEST_DIR / "config.json")
        assert "scene_encoder.cross.weight" in model.state_dict()
