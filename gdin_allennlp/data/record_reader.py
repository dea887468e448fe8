"""The dataset readers: a file's records, through an instance builder."""

import logging
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from allennlp.common.file_utils import cached_path
from allennlp.data import DatasetReader, Instance

from gdin_allennlp import archive
from gdin_allennlp.data.instance_builders import InstanceBuilder
from gdin_allennlp.errors import InputError
from gdin_allennlp.files import STDIN
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.schema import Json, Record

logger = logging.getLogger(__name__)

_SHARES = ("train", "heldout")


def open_records(path: str | Path, hint: str = "", **needs: Any) -> RecordFile:
    """A local file, standard input ("-") or a URL."""
    name = str(path)
    if name == STDIN or Path(name).exists():
        return RecordFile(name, **needs)
    try:
        return RecordFile(cached_path(name), name=name, **needs)
    except Exception as error:  # Each URL scheme has its own errors.
        cause = f"cannot be fetched ({error})" if "://" in name else "there is no such file"
        raise InputError(f"{name}: {cause}. {hint}".strip()) from error


def is_held_out(record: Record) -> bool:
    """A tenth of all passages, whatever the file or its order."""
    return zlib.crc32(record.text.encode()) % 10 == 0


@DatasetReader.register("jsonl")
class RecordReader(DatasetReader):
    """Reads a file in any format that we know. The subclasses only say where to get their data.

    `FILE#heldout` is a tenth of the file's passages, and `FILE#train` the rest.
    """

    where_to_get: ClassVar[str] = ""

    def __init__(
        self, instance_builder: InstanceBuilder, needs_labels: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(
            manual_distributed_sharding=True, manual_multiprocess_sharding=True, **kwargs
        )
        if self.serialization_dir:
            archive.mark_or_check_version(self.serialization_dir)
        self.instance_builder = instance_builder
        self._needs_labels = needs_labels

    def _read(self, file_path: str | Path) -> Iterator[Instance]:
        path, _, share = str(file_path).rpartition("#")
        if share not in _SHARES or not path:
            path, share = str(file_path), ""
        file = open_records(path, self.where_to_get, needs_labels=self._needs_labels)
        file.check()
        records = (r for r in file if not share or is_held_out(r) == (share == "heldout"))
        count = truncated = 0
        for record in self.instance_builder.prepare(self.shard_iterable(records)):
            instance = self.instance_builder.build(record)
            count, truncated = count + 1, truncated + instance["metadata"]["truncated"]
            yield instance
        if share and not count and not (self.get_worker_info() or self.get_distributed_info()):
            raise InputError(f"{path}: too few passages to have any in the #{share} share.")
        if truncated:
            logger.warning("%s: %d of %d passages were cut to fit.", file_path, truncated, count)

    def text_to_instance(self, record: Record | Json) -> Instance:
        return self.instance_builder.build(
            record if isinstance(record, Record) else Record.from_json(record)
        )

    def apply_token_indexers(self, instance: Instance) -> None:
        self.instance_builder.apply_token_indexers(instance)


@DatasetReader.register("story_cloze")
class StoryClozeReader(RecordReader):
    where_to_get = (
        "Request the Story Cloze Test at https://cs.rochester.edu/nlp/rocstories/ and put its "
        "CSV files in data/story_cloze/."
    )


@DatasetReader.register("cosmosqa")
class CosmosQaReader(RecordReader):
    where_to_get = (
        "Get CosmosQA from https://github.com/wilburOne/cosmosqa/tree/master/data and put its "
        "files in data/cosmosqa/."
    )


@DatasetReader.register("mcscript")
class McScriptReader(RecordReader):
    where_to_get = (
        "Get MCScript from https://competitions.codalab.org/competitions/17184 and put its XML "
        "files in data/mcscript/."
    )


@DatasetReader.register("mctest")
class McTestReader(RecordReader):
    where_to_get = (
        "Get MCTest.zip and MCTestAnswers.zip from https://mattr1.github.io/mctest/ and put "
        "their .tsv and .ans files in data/mctest/."
    )
