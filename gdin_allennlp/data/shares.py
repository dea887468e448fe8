"""Dividing a file's records so that no passage is on two sides."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from gdin_allennlp.errors import InputError
from gdin_allennlp.schema import Record

_BUCKETS = 1000


class Share:
    """One side of a split by a hash of the passage, which is the same in any file and order.

    If the hash holds out no passage or all, the first by hash is held out. With no `share`, it
    suits the number of records.
    """

    def __init__(
        self,
        records: Iterable[Record],
        held_out: bool,
        share: float | None,
        seed: int,
        name: str = "",
    ) -> None:
        self._records, self._held_out, self._seed = records, held_out, seed
        buckets = Counter(map(self._bucket, records))
        if len(buckets) < 2:
            raise InputError(f"{name}: there are too few passages to hold some out.")
        limit = (share or _share_for(buckets.total())) * _BUCKETS
        self._limit = limit if min(buckets) < limit <= max(buckets) else min(buckets) + 1

    def _bucket(self, record: Record) -> int:
        code = zlib.crc32(record.text.encode(), self._seed)
        return code % 10 * 100 + code // 10 % 100

    def __iter__(self) -> Iterator[Record]:
        return (r for r in self._records if (self._bucket(r) < self._limit) == self._held_out)


def _share_for(records: int) -> float:
    """A fifth of up to 500 records, a tenth of 1,000 to 10,000, and never far over 1,000."""
    return max(min(0.2, 100 / records), min(0.1, 1000 / records))


def shard(
    records: Iterable[Record], own: int, count: int, limit: int | None = None
) -> Iterator[Record]:
    """One of `count` even shards of the first `limit` records, which it reads twice.

    A passage's records stay together and are restored once, unless they are more than a shard.
    """
    sizes = Counter(zlib.crc32(record.text.encode()) for record in islice(records, limit))
    most = -(-sizes.total() // count)
    parts = [
        (min(most, size - start), passage, start // most)
        for passage, size in sizes.items()
        for start in range(0, size, most)
    ]
    loads, mine = [(0, number) for number in range(count)], set()
    for size, passage, part in sorted(parts, reverse=True):
        load, number = loads[0]
        heapq.heapreplace(loads, (load + size, number))
        if number == own:
            mine.add((passage, part))
    seen: Counter[int] = Counter()
    for record in islice(records, limit):
        passage = zlib.crc32(record.text.encode())
        if (passage, seen[passage] // most) in mine:
            yield record
        seen[passage] += 1
