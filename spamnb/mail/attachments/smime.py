"""The message inside an S/MIME signature (RFC 8551). The signature is not checked: spammers can sign too."""

from asn1crypto.cms import ContentInfo

from spamnb.mail.attachments.opened import Opened


def read(content: bytes) -> Opened:
    """Take out the message that is signed or compressed. An encrypted one gives only that fact."""
    info = ContentInfo.load(content)
    kind = info["content_type"].native
    if kind == "signed_data":
        signed = info["content"]["encap_content_info"]["content"].native
        return Opened(facts=["signed S/MIME"], entities=[signed] if isinstance(signed, bytes) else [])
    if kind == "compressed_data":
        return Opened(entities=[info["content"].decompressed])
    return Opened(facts=["encrypted S/MIME"])
