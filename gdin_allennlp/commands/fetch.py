"""`gdin setup --config`: fetches what a config or an archive names, to run it offline."""

import uuid
from collections.abc import Callable
from pathlib import Path

from allennlp.common.file_utils import cached_path
from allennlp.modules.token_embedders.embedding import parse_embeddings_file_uri

from gdin_allennlp.commands.settings import open_settings, restorers
from gdin_allennlp.compat.archives import sections, transformer_copies
from gdin_allennlp.data.record_reader import open_records, split_share
from gdin_allennlp.schema import Json
from gdin_allennlp.storage.archive import carried_path
from gdin_allennlp.storage.pins import pinned

_NAME_A_MODEL = ("model_name", "knowledge_encoder", "transformer_model", "transformer_model_name")


def fetch(path: str, install_spacy_model: Callable[[str], None]) -> None:
    with open_settings(path) as (config, folder):
        for name in {s["spacy_model"] for s in sections(config) if "spacy_model" in s}:
            install_spacy_model(name)
        for name in sorted(_hub_models(config, folder)):
            print(f"Fetching {name}.", flush=True)
            checkpoint = pinned(name)
            checkpoint.tokenizer()
            checkpoint.model()
        if folder is None:  # Only training needs these.
            _fetch_urls(config)
        for restorer in restorers(config, folder):
            print("Fetching and indexing the knowledge.", flush=True)
            # A passage that no cache has, with both roles, so that every part is loaded.
            restorer.restore(f"Anna thanked Tom for ticket {uuid.uuid4().int % 10**9}.")


def _hub_models(config: Json, folder: str | None) -> set[str]:
    names = {section.get(key) for section in sections(config) for key in _NAME_A_MODEL}
    if folder is None:
        vectors = (s for s in sections(config) if s.get("type") == "transformer_word_vectors")
        names |= {section.get("pretrained_file") for section in vectors}
    else:
        copies = transformer_copies(config, Path(folder))
        names -= {section["model_name"] for section, copy in copies if copy.exists()}
        kinds = ("comet", "embedder")
        names = {n for n in names if not any(carried_path(folder, k, n).exists() for k in kinds)}
    return {name for name in names if name and not Path(name).is_dir()}


def _fetch_urls(config: Json) -> None:
    for section in sections(config):
        for key, value in section.items():
            if isinstance(value, str) and "://" in value:
                if key.endswith("_data_path"):
                    print(f"Fetching {value}.", flush=True)
                    open_records(split_share(value)[0])
                elif key == "pretrained_file":
                    print(f"Fetching {value}.", flush=True)
                    cached_path(parse_embeddings_file_uri(value).main_file_uri)
