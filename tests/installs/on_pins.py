"""What pinned.sh runs. These libraries cannot read safetensors, so the encoder is made here."""

import json
import string
import subprocess
import sys
from pathlib import Path

import allennlp.training.optimizers
import transformers

clone = Path(sys.argv[1])
assert transformers.__version__.startswith("4.20")
assert issubclass(allennlp.training.optimizers.HuggingfaceAdamWOptimizer, transformers.AdamW)

letters = string.ascii_lowercase
pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
Path("vocab.txt").write_text("\n".join(pieces))
transformers.set_seed(0)
transformers.BertTokenizerFast("vocab.txt", model_max_length=512).save_pretrained("tiny")
config = transformers.BertConfig(len(pieces), 32, 1, 2, 64, initializer_range=0.3)
transformers.BertModel(config).save_pretrained("tiny")

stories = clone / "fixtures/stories.jsonl"
knowledge = {"path": str(clone / "fixtures/knowledge.tsv"), "embedder": "tiny"}
overrides = {
    "train_data_path": str(stories),
    "validation_data_path": str(stories),
    "dataset_reader.instance_builder.model_name": "tiny",
    "dataset_reader.instance_builder.restorer.knowledge": knowledge,
    "model.embedder.model_name": "tiny",
    "trainer.optimizer.lr": 0.01,
    "trainer.num_epochs": 30,
}
regression = {
    "dataset_reader.instance_builder.restorer.knowledge": {"type": "regression", **knowledge},
    "model.matcher.dim": 32,
}
subprocess.run(["gdin", "configs"], check=True)
for variant, settings in (("gdin", overrides), ("best", {**overrides, **regression})):
    config, archive = f"training_config/jsonl/minilm_{variant}.jsonnet", f"{variant}/model.tar.gz"
    for command in (
        ["allennlp", "train", config, "-s", variant, "-o", json.dumps(settings)],
        ["allennlp", "predict", archive, stories, "--output-file", "out.jsonl", "--silent"],
        ["gdin", "show", "out.jsonl", "-o", "out.html"],
        ["gdin", "compare", "out.jsonl", "out.jsonl"],
    ):
        subprocess.run(command, check=True)
    predictions = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [p["prediction"] for p in predictions] == [p["label"] for p in predictions]
    assert predictions[0]["scene"]["events"][0]["knowledge"]["xAttr"].startswith("Mia is")
print("It trains and predicts on AllenNLP's own pins.")
