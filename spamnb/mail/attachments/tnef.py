"""The body and the files that Outlook packs into winmail.dat."""

from tnefparse import TNEF

from spamnb.mail.attachments import rtf
from spamnb.mail.attachments.opened import File, Opened, entity


def read(content: bytes) -> Opened:
    """Take the richest body out of a winmail.dat, and the files beside it."""
    packed = TNEF(content, do_checksum=False)
    files = [File(str(file.long_filename()), file.data) for file in packed.attachments]
    for kind, body in (("text/html", packed.htmlbody), ("text/plain", packed.body)):
        if isinstance(body, str):
            return Opened(entities=[entity(f"{kind}; charset=utf-8", body.rstrip("\0").encode())], files=files)
        if body:
            charset = (packed.codepage or "").replace("cp12", "windows-12")
            return Opened(entities=[entity(f"{kind}; charset={charset}", body.rstrip(b"\0"))], files=files)
    return Opened(rtf.read(packed.rtfbody or b"").text, files=files)
