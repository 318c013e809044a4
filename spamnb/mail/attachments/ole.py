"""Office 97 files, and the encrypted files of later versions, which share their container."""

import io
import re

import olefile

from spamnb import limits
from spamnb.mail.attachments.opened import FIELD_LINK, Opened

# From [MS-DOC], [MS-XLS] and [MS-PPT]; then the subject and body of [MS-OXMSG].
_TEXT_STREAMS = ("WordDocument", "Workbook", "PowerPoint Document", "__substg1.0_0037001F", "__substg1.0_1000001F")
# These formats keep text whole among their records, in one byte a character or in UTF-16.
_NARROW_RUN = re.compile(rb"[ -~\xc0-\xfe\t\r]{12,}")
_WIDE_RUN = re.compile(rb"(?:[ -~\xc0-\xfe\t\r]\0|[\0-\x5f]\x04){6,}")


def read(content: bytes) -> Opened:
    """Read the runs of text in an Office 97 file, and note whether it has macros or is encrypted."""
    with olefile.OleFileIO(io.BytesIO(content)) as container:
        if container.exists("EncryptedPackage"):
            return Opened(facts=["encrypted Office file"])
        has_macros = any("VBA" in path for path in container.listdir())
        data = b"\xff\xff".join(
            container.openstream(name).read(limits.MB) for name in _TEXT_STREAMS if container.exists(name)
        )
    runs = [run.decode("cp1252") for run in _NARROW_RUN.findall(data) if b" " in run.strip()]
    text = "\n".join(runs + [run.decode("utf-16-le") for run in _WIDE_RUN.findall(data)])
    return Opened(FIELD_LINK.sub("", text), FIELD_LINK.findall(text), ["Office file with macros"] * has_macros)
