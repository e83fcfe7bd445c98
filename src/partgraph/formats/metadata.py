"""JPEG and PNG files with only what decides their pixels, and so without place, time, camera, author or thumbnail."""

import re
from collections.abc import Iterator

MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")  # of a JPEG segment; the others have no length
START_OF_SCAN, END, COMMENT, APPLICATION = 0xDA, 0xD9, 0xFE, range(0xE0, 0xF0)
# Pixels, palette, transparency and colour space.
PNG_CHUNKS = set(b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP sBIT cICP mDCV cLLI".split())


def bare_jpeg(content: bytes) -> bytes:
    """The first picture of a JPEG file, with its compressed data as it is."""
    return b"".join([content[:2], *_jpeg_segments(content), bytes([0xFF, END])])


def bare_png(content: bytes) -> bytes:
    """The still picture of a PNG file, with its compressed data as it is."""
    kept, start, kind = [content[:8]], 8, b""
    while kind != b"IEND" and start < len(content):
        kind, end = content[start + 4 : start + 8], start + 12 + int.from_bytes(content[start : start + 4])
        if kind in PNG_CHUNKS:
            kept.append(content[start:end])
        start = end
    return b"".join(kept)


def _jpeg_segments(content: bytes) -> Iterator[bytes]:
    end = 2
    while (found := MARKER.search(content, end)) and (marker := found[1][0]) != END:
        end = found.end() + int.from_bytes(content[found.end() : found.end() + 2])
        if marker == START_OF_SCAN:
            end = following.start() if (following := MARKER.search(content, end)) else len(content)
        if marker != COMMENT and marker not in APPLICATION:
            yield content[found.start() : end]
        elif body := _colour_facts(marker, content[found.end() + 2 : end]):
            yield found[0] + (len(body) + 2).to_bytes(2) + body


def _colour_facts(marker: int, body: bytes) -> bytes:
    """What a decoder needs of an application's segment."""
    if marker == 0xE0 and body.startswith(b"JFIF\0"):
        return body[:12] + b"\0\0"  # a thumbnail of no size
    if marker == 0xEE and body.startswith(b"Adobe"):
        return body[:12]
    return body if marker == 0xE2 and body.startswith(b"ICC_PROFILE\0") else b""
