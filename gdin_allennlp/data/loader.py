"""Batches of about one length."""

from collections.abc import Hashable, Sequence
from typing import Any

from allennlp.data import DataLoader, DatasetReader, Instance
from allennlp.data.data_loaders import MultiProcessDataLoader
from allennlp.data.samplers import BucketBatchSampler
from more_itertools import flatten, map_reduce


class _PassageSampler(BucketBatchSampler):
    """Records that can share one reading of their passage follow each other."""

    def _argsort_by_padding(self, instances: Sequence[Instance]) -> tuple[list[int], list[Any]]:
        order, lengths = super()._argsort_by_padding(instances)

        def passage(place: int) -> Hashable:
            return getattr(instances[order[place]]["tokens"], "shared", None) or place

        places = list(flatten(map_reduce(range(len(order)), passage).values()))
        return [order[place] for place in places], [lengths[place] for place in places]


@DataLoader.register("bucketed")
class BucketedLoader(MultiProcessDataLoader):
    """The `bucket` sampler over `tokens`, with the `batch_size` that `evaluate` can set.

    Without `shuffle`, records keep their order.
    """

    def __init__(self, reader: DatasetReader, data_path: str, **kwargs: Any) -> None:
        if kwargs.get("batch_sampler") is None and kwargs.get("shuffle"):
            size, drop_last = kwargs.pop("batch_size"), kwargs.pop("drop_last", False)
            kwargs["batch_sampler"] = _PassageSampler(size, ["tokens"], drop_last=drop_last)
            del kwargs["shuffle"]
        super().__init__(reader, data_path, **kwargs)
