"""The sorted table of checkpoints, for the forms that TensorFlow reads but no longer writes."""

import io
import os
import struct
from collections.abc import Iterator

import cramjam
import google_crc32c

from .common import varint

Rows = list[tuple[bytes, bytes]]

MAGIC = bytes.fromhex("57fb808b247547db")


def masked_crc(data: bytes) -> int:
    crc = int(google_crc32c.value(data))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def read_varint(stream: io.BytesIO) -> int:
    [byte] = stream.read(1)
    return byte if byte < 0x80 else byte & 0x7F | read_varint(stream) << 7


def read_block(table: bytes, handle: io.BytesIO) -> Iterator[tuple[bytes, bytes]]:
    offset, size = read_varint(handle), read_varint(handle)
    [restarts] = struct.unpack_from("<I", table, offset + size - 4)
    stream, key = io.BytesIO(table[offset:]), b""
    while stream.tell() < size - 4 - 4 * restarts:
        shared, unshared, value_size = (read_varint(stream) for _ in range(3))
        key = key[:shared] + stream.read(unshared)
        yield key, stream.read(value_size)


def read(table: bytes) -> Rows:
    """The rows of an uncompressed table."""
    footer = io.BytesIO(table[-48:])
    list(read_block(table, footer))  # The metaindex.
    handles = [io.BytesIO(handle) for _, handle in read_block(table, footer)]
    return [row for handle in handles for row in read_block(table, handle)]


def block(rows: Rows, restart_interval: int) -> bytes:
    entries, restarts = b"", []
    for i, (key, value) in enumerate(rows):
        shared = 0
        if i % restart_interval:
            shared = len(os.path.commonprefix([rows[i - 1][0], key]))
        else:
            restarts.append(len(entries))
        entries += b"".join(map(varint, [shared, len(key) - shared, len(value)]))
        entries += key[shared:] + value
    restarts = restarts or [0]
    return entries + struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))


def build(rows: Rows, *, snappy: bool = False, rows_per_block: int = 20) -> bytes:
    table = bytearray()

    def append(content: bytes) -> bytes:
        stored = bytes(cramjam.snappy.compress_raw(content)) if snappy else content
        handle = varint(len(table)) + varint(len(stored))
        stored += bytes([snappy])
        table.extend(stored + struct.pack("<I", masked_crc(stored)))
        return handle

    groups = [rows[i : i + rows_per_block] for i in range(0, len(rows), rows_per_block)]
    index = [(group[-1][0], append(block(group, 16))) for group in groups]
    handles = append(block([], 1)) + append(block(index, 1))
    return bytes(table) + handles.ljust(40, b"\0") + MAGIC
