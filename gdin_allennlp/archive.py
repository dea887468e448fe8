"""What a model archive carries besides AllenNLP's own files."""

import json
from pathlib import Path

from gdin_allennlp.cache import digest
from gdin_allennlp.compat.archives import ARCHIVE_FOLDER
from gdin_allennlp.errors import SettingsError
from gdin_allennlp.files import write_whole

ARCHIVE_VERSION = 1


def is_training(serialization_dir: str | Path) -> bool:
    """AllenNLP builds the same objects for a new run and for a trained model."""
    return not any((Path(serialization_dir) / name).exists() for name in ("weights.th", "best.th"))


def carried_path(serialization_dir: str | Path, kind: str, setting: str | None) -> Path:
    """Where a run keeps its copy of what a setting names. Overriding the setting leaves it be."""
    return Path(serialization_dir) / ARCHIVE_FOLDER / f"{kind}-{digest(setting)[:8]}"


def mark_or_check_version(serialization_dir: str | Path) -> None:
    path = Path(serialization_dir) / ARCHIVE_FOLDER / "format.json"
    if path.exists():
        version = json.loads(path.read_text())["version"]
        if version > ARCHIVE_VERSION:
            raise SettingsError(
                f"The archive has format {version}, but this release reads up to "
                f"{ARCHIVE_VERSION}. Upgrade gdin-allennlp."
            )
    elif is_training(serialization_dir):
        with write_whole(path) as stream:
            json.dump({"version": ARCHIVE_VERSION}, stream)
