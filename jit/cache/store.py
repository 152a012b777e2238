"""The store: checksummed items in a folder that many processes, and many users, may share.

An item is a manifest, `<kind>/<key>.json`, and the files that it lists, `<kind>/<key>.<name>`.
Each is written under a temporary name and renamed, the manifest last. Readers take no lock: an
item that is incomplete or fails a checksum is a miss, and building it again is the repair.
Writers take none either, since two that race write the same bytes.
"""

import json
import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ttc.cache.keys import KEY_LENGTH, digest
from ttc.support import environment
from ttc.support.quantities import parse_bytes

FOLDER = "ttc-v1"
"""All that ttc writes lies in this subfolder, whose name carries the version of the format."""

KINDS = (
    *("variants", "firmware", "objects", "programs", "recipes", "plans", "scripts"),
    *("simulator", "timings"),
)
DEFAULT_CAP = 2 << 30

TALLY = "tally"
"""Grows by a byte for each TALLY_UNIT written, so one `stat` bounds the size of the store."""
TALLY_UNIT = 1024
OLD_TALLY = "tally.old"
"""Exists until the store has been measured, so a process killed while measuring loses nothing."""

_HEAD = b'{"checksum": "'
_BODY_START = len(_HEAD) + KEY_LENGTH
_NO_LINKS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class Item(NamedTuple):
    """What is stored under one key: a record, and the files that go with it."""

    record: Any
    files: Mapping[str, bytes]


class Damaged(Exception):
    """An item is there, but is not what was written."""


class Store:
    """One cache folder."""

    def __init__(self, root: str, cap: int = DEFAULT_CAP) -> None:
        self.root = os.path.abspath(root)
        self.folder = os.path.join(self.root, FOLDER)
        self.cap = cap
        self.trouble: str | None = None
        """Why the last write failed. A build goes on without the store, and warns."""

    @classmethod
    def default(cls) -> "Store":
        """The store that `TTC_CACHE_DIR` and `TTC_CACHE_SIZE` describe."""
        root = os.path.expanduser(environment.CACHE_DIR.text or _user_cache())
        size = environment.CACHE_SIZE.text
        return cls(root, parse_bytes(size, "TTC_CACHE_SIZE") if size else DEFAULT_CAP)

    def path(self, kind: str, key: str, name: str = "json") -> str:
        """Where one file of an item belongs; by default, its manifest."""
        return os.path.join(self.folder, kind, f"{key}.{name}")

    def get(self, kind: str, key: str) -> Item | None:
        """The item if it is whole, which counts as a use of it."""
        try:
            item = self.read(kind, key)
        except (OSError, Damaged):
            return None
        self.touch(kind, key)
        return item

    def touch(self, kind: str, key: str) -> bool:
        """Note a use of an item: a variant's as a byte more in its hits. False if it is gone."""
        try:
            if kind == "variants":
                _append(self.path(kind, key, "hits"), b".")
            else:
                os.utime(self.path(kind, key))
        except OSError as error:  # a read-only store still serves
            return not isinstance(error, FileNotFoundError)
        return True

    def read(self, kind: str, key: str) -> Item:
        """The item with its files, all checked. Raises OSError if it is absent."""
        manifest = self.manifest(kind, key)
        files = {}
        for name, checksum in manifest["files"].items():
            try:
                files[name] = _read(self.path(kind, key, name))
            except OSError as error:
                raise Damaged(f"{name}: {error.strerror}") from None
            if digest(files[name]) != checksum:
                raise Damaged(f"{name} fails its checksum")
        return Item(manifest["record"], files)

    def manifest(self, kind: str, key: str) -> dict[str, Any]:
        """An item's `record`, and the checksums of its `files`, which are not opened."""
        data = _read(self.path(kind, key))
        if data != _seal(key, data[_BODY_START:]):
            raise Damaged("the manifest fails its checksum")
        try:
            manifest: dict[str, Any] = json.loads(data)
            if "record" in manifest and all(map(_is_file_name, manifest["files"].keys())):
                return manifest
        except (ValueError, KeyError, AttributeError, RecursionError):
            pass
        raise Damaged("the manifest is not one that ttc wrote")

    def put(self, kind: str, key: str, item: Item) -> bool:
        """Write an item, evicting others if need be. False if that could not be done."""
        checksums = {name: digest(data) for name, data in item.files.items()}
        body = f'",\n"files": {json.dumps(checksums)},\n"record": {json.dumps(item.record)}}}\n'
        files = {**item.files, "json": _seal(key, body.encode())}
        size = sum(map(len, files.values()))
        if size > self.cap:
            return False
        try:
            if self._has_lost_count():
                _append(os.path.join(self.folder, OLD_TALLY), b"")
            os.makedirs(os.path.join(self.folder, kind), exist_ok=True)
            with suppress(FileNotFoundError):  # evicted by another process before it was complete
                for name, data in files.items():
                    write_atomically(self.path(kind, key, name), data)
            if self.count(size) > self.cap or self.is_being_measured():
                from ttc.cache.eviction import enforce_cap

                enforce_cap(self)
        except OSError as error:
            self.trouble = error.strerror or str(error)
            return False
        return True

    def count(self, size: int) -> int:
        """Add `size` bytes to the tally, and return its total."""
        units = -(-size // TALLY_UNIT)
        return _append(os.path.join(self.folder, TALLY), bytes(units)) * (TALLY_UNIT + 1)

    def _has_lost_count(self) -> bool:
        tally, variants = (os.path.join(self.folder, name) for name in (TALLY, "variants"))
        return not os.path.exists(tally) and os.path.isdir(variants)

    def is_being_measured(self) -> bool:
        """Whether the tally was set aside, and the store has not been counted since."""
        return os.path.exists(os.path.join(self.folder, OLD_TALLY))


class ReadOnlyStore(Store):
    """For asking what a build would do, without changing the answer."""

    def touch(self, kind: str, key: str) -> bool:
        """Count no use."""
        return True

    def put(self, kind: str, key: str, item: Item) -> bool:
        """Write nothing."""
        return False


def write_atomically(path: str, data: bytes) -> None:
    """Permissions follow the umask, unlike `tempfile`'s, so that a group can share the folder."""
    temporary = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(temporary, "xb") as stream:
            stream.write(data)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def _seal(key: str, body: bytes) -> bytes:
    """The checksum covers the key too, so a manifest under another's name does not pass."""
    return _HEAD + digest(key.encode() + body).encode() + body


def _is_file_name(name: str) -> bool:
    return name.replace(".", "").replace("_", "").isalnum()


def _read(path: str) -> bytes:
    with open(os.open(path, os.O_RDONLY | _NO_LINKS), "rb", buffering=0) as stream:
        if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
            raise Damaged(f"{os.path.basename(path)} is not a file")
        return stream.read()


def _append(path: str, data: bytes) -> int:
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | _NO_LINKS, 0o666)
    try:
        os.write(descriptor, data)
        return os.fstat(descriptor).st_size
    finally:
        os.close(descriptor)


def _user_cache() -> str:
    if sys.platform == "linux":  # as platformdirs has it, whose import would slow every hit
        return os.path.join(environment.XDG_CACHE_HOME.text or "~/.cache", "ttc")
    from platformdirs import user_cache_dir

    return user_cache_dir("ttc")
