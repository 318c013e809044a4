"""Small files of each format that mail carries, written from the formats' specifications."""

import base64
import io
import struct
import zipfile
import zlib

from support import multipart

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def attached(content, name, kind="application/octet-stream"):
    header = (
        f'Content-Type: {kind}\nContent-Disposition: attachment; filename="{name}"\nContent-Transfer-Encoding: base64'
    )
    return header.encode() + b"\n\n" + base64.encodebytes(content.encode() if isinstance(content, str) else content)


def with_file(content, name, kind="application/octet-stream"):
    return multipart("mixed", "\nenclosed", attached(content, name, kind))


def pdf(text="", link="https://example.org/", stream=None, trailer=""):
    stream = stream or zlib.compress(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Annots[5 0 R]"
        b"/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>>>>>",
        b"<</Length %d/Filter/FlateDecode>>\nstream\n%s\nendstream" % (len(stream), stream),
        b"<</Type/Annot/Subtype/Link/Rect[0 0 99 99]/A<</S/URI/URI(%s)>>>>" % link.encode(),
    ]
    data, places = b"%PDF-1.4\n", []
    for number, content in enumerate(objects, 1):
        places.append(len(data))
        data += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    table = b"xref\n0 6\n0000000000 65535 f \n" + b"".join(b"%010d 00000 n \n" % place for place in places)
    return data + table + b"trailer<</Size 6/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n" % (trailer.encode(), len(data))


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def office(members):
    return zipped({"[Content_Types].xml": "<Types/>", **members})


def docx(runs):
    return office({"word/document.xml": f"<w:document {WORD}><w:body><w:p>{runs}</w:p></w:body></w:document>"})


def tnef(*attributes):
    """Each attribute is (level, identifier with its type, data)."""
    packed = (
        struct.pack("<BII", level, name, len(data)) + data + struct.pack("<H", sum(data) % 65_536)
        for level, name, data in ((1, 0x00069007, struct.pack("<II", 1252, 0)), *attributes)
    )
    return b"\x78\x9f\x3e\x22\0\0" + b"".join(packed)


def tnef_property(identifier, value):
    padded = value + b"\0" * (-len(value) % 4)
    return 1, 0x00069003, struct.pack("<IHHII", 1, 0x0102, identifier, 1, len(value)) + padded


def compound_file(tree):
    """[MS-CFB]: a dictionary of streams and storages. Small streams go in the mini stream, as they must."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    entries, mini, mini_table = [["Root Entry", 5, free, free, 0, 0]], bytearray(), []

    def chain(first, count):
        return [*range(first + 1, first + count), end]

    def add(parent, children):
        previous = None
        for name, content in children.items():
            entry = [name, 1 if isinstance(content, dict) else 2, free, free, 0, 0]
            (previous or parent)[2 if previous else 3] = len(entries)
            entries.append(previous := entry)
            if isinstance(content, dict):
                add(entry, content)
            else:
                entry[4:] = len(mini_table), len(content)
                mini.extend(content + b"\0" * (-len(content) % 64))
                mini_table.extend(chain(len(mini_table), -(-len(content) // 64)))

    def sectors(data, filler=b"\0"):
        return bytes(data) + filler * (-len(data) % 512)

    add(entries[0], tree)
    entries[0][4:] = 1, len(mini)
    directory = b"".join(
        struct.pack(
            "<64sHBBIII36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, free, right, child, at, size
        )
        for name, kind, right, child, at, size in entries
    )
    blocks = [sectors(mini), sectors(struct.pack(f"<{len(mini_table)}I", *mini_table), b"\xff"), sectors(directory)]
    table, starts = [0xFFFFFFFD], []
    for block in blocks:
        starts.append(len(table))
        table += chain(len(table), len(block) // 512)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x8II", 62, 3, 0xFFFE, 9, 6, 1, starts[2], 0, 4_096, starts[1], len(blocks[1]) // 512, end, 0, 0
    )
    return sectors(header, b"\xff") + sectors(struct.pack(f"<{len(table)}I", *table), b"\xff") + b"".join(blocks)


def outlook_message(properties, files=()):
    """[MS-OXMSG], from values by property identifier, and (name, content) pairs."""

    def storage(values, header):
        streams, records = {}, b""
        for identifier, value in values.items():
            kind = {str: 0x001F, bytes: 0x0102, int: 0x0003}[type(value)]
            if kind != 0x0003:
                data = value.encode("utf-16-le") if kind == 0x001F else value
                streams[f"__substg1.0_{identifier:04X}{kind:04X}"], value = data, len(data)
            records += struct.pack("<HHIQ", kind, identifier, 6, value)
        return {**streams, "__properties_version1.0": header + records}

    tree = storage(properties, struct.pack("<8x4I8x", 0, len(files), 0, len(files)))
    for number, (name, content) in enumerate(files):
        tree[f"__attach_version1.0_#{number:08X}"] = storage({0x3705: 1, 0x3707: name, 0x3701: content}, bytes(8))
    return compound_file(tree)
