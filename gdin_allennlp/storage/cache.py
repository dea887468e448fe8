"""A store on disk for results that are slow to make. Losing it loses only time."""

import hashlib
import json
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

logger = logging.getLogger(__name__)

_SECONDS_TO_WAIT_FOR_A_LOCK = 30


def digest(*parts: Any) -> str:
    """A key for any JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def digest_files(paths: Iterable[Path]) -> str:
    """A key for the files' contents, wherever they lie."""
    hashes = []
    for path in sorted(paths):
        hashed = hashlib.sha256()
        with path.open("rb") as stream:
            while block := stream.read(2**20):
                hashed.update(block)
        hashes.append(hashed.hexdigest())
    return digest(hashes)


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "gdin"
    return Path(os.environ.get("GDIN_CACHE") or default).expanduser()


class Cache:
    """Bytes by key, in SQLite. Each call connects anew, so that it survives a fork."""

    def __init__(self) -> None:
        self._path = cache_folder() / "cache.sqlite"
        self._failed = False

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        found = {}
        with self._tolerant(), self._connect() as store:
            for key in keys:
                for (value,) in store.execute("SELECT value FROM results WHERE key = ?", (key,)):
                    with suppress(zlib.error, TypeError):  # zlib's checksum finds damaged values.
                        found[key] = zlib.decompress(value)
        return found

    def put(self, values: Mapping[str, bytes]) -> None:
        rows = [(key, zlib.compress(value, level=1)) for key, value in values.items()]
        with self._tolerant(), self._connect() as store:
            store.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        if not self._path.exists():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # Scenes hold users' text.
        # Where locks are broken, one long wait is enough.
        timeout = 0 if self._failed else _SECONDS_TO_WAIT_FOR_A_LOCK
        with closing(sqlite3.connect(self._path, timeout=timeout)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)")
            yield store

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if type(error) is sqlite3.DatabaseError:  # Any other fault is a subclass.
                logger.warning("The cache %s is damaged. Starting a new one.", self._path)
                with suppress(OSError):
                    self._path.unlink()
            elif not self._failed:
                logger.warning(
                    "Going on without the cache %s (%s). GDIN_CACHE moves it.", self._path, error
                )
                self._failed = True
