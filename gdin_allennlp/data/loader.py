"""Batches of about one length."""

from typing import Any

from allennlp.data import DataLoader, DatasetReader
from allennlp.data.data_loaders import MultiProcessDataLoader
from allennlp.data.samplers import BucketBatchSampler


@DataLoader.register("bucketed")
class BucketedLoader(MultiProcessDataLoader):
    """The `bucket` sampler over `tokens`, with the `batch_size` that `evaluate` can set.

    Without `shuffle`, records keep their order.
    """

    def __init__(self, reader: DatasetReader, data_path: str, **kwargs: Any) -> None:
        if kwargs.get("batch_sampler") is None and kwargs.get("shuffle"):
            size, drop_last = kwargs.pop("batch_size"), kwargs.pop("drop_last", False)
            kwargs["batch_sampler"] = BucketBatchSampler(size, ["tokens"], drop_last=drop_last)
            del kwargs["shuffle"]
        super().__init__(reader, data_path, **kwargs)
