"""Dividing a file's records so that no passage is on two sides."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator

from gdin_allennlp.errors import InputError
from gdin_allennlp.schema import Record

_BUCKETS = 1000


def split(records: Iterable[Record], held_out: bool, share: float, seed: int) -> Iterator[Record]:
    """One side of a split by a hash of the passage, which is the same in any file and order.

    Reads `records` twice. If the hash holds out no passage or all, the first by hash is held out.
    """

    def bucket(record: Record) -> int:
        code = zlib.crc32(record.text.encode(), seed)
        return code % 10 * 100 + code // 10 % 100

    buckets = set(map(bucket, records))
    if len(buckets) < 2:
        raise InputError("there are too few passages to hold some out.")
    limit = share * _BUCKETS
    limit = limit if min(buckets) < limit <= max(buckets) else min(buckets) + 1
    return (record for record in records if (bucket(record) < limit) == held_out)


def shard(
    records: Iterable[Record], again: Iterable[Record], own: int, count: int
) -> Iterator[Record]:
    """One of `count` even shards. A passage's records stay together, so it is restored once.

    `again` gives the same records. Only a passage with more than a shard's worth is divided.
    """
    sizes = Counter(zlib.crc32(record.text.encode()) for record in records)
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
    for record in again:
        passage = zlib.crc32(record.text.encode())
        if (passage, seen[passage] // most) in mine:
            yield record
        seen[passage] += 1
