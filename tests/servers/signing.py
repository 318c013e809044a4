"""Debian's OpenDKIM and OpenDMARC on a Machine, as at a site that had them before spamnb."""

import base64
import hashlib
import re

from machine import PACKAGES
from support import absent

DOMAINS = ("example.org", "supplier.example", "bank.example")

_KEYS_AND_DNS = r"""
for domain in $domains; do
    opendkim-genkey --directory /etc/dkimkeys --domain $domain --selector $domain
    # The record's quoted pieces, with commas between them.
    pieces=$(grep -o '".*"' /etc/dkimkeys/$domain.txt | paste -sd,)
    echo "txt-record=mail._domainkey.$domain,$pieces"
    echo "txt-record=_dmarc.$domain,\"v=DMARC1; p=reject\""
done > /etc/dnsmasq.conf
# There is no upstream, so any other name does not exist.
dnsmasq --conf-file=/etc/dnsmasq.conf --no-resolv --local=/#/ --listen-address=127.0.0.1 --bind-interfaces
"""

# Both milters trust 127.0.0.1 unless told whom to trust, and here every client has that address. So they trust
# the name localhost. Postfix gives it to mail from `sendmail`, and on a Machine looks up no name for an SMTP client.
_MILTERS = """
for name in opendkim opendmarc; do
    adduser --quiet --system --group --no-create-home $name
    adduser --quiet postfix $name
    install -d -o $name -g $name -m 750 /run/$name /var/spool/postfix/$name
    cat > /etc/$name.conf << END
AuthservID mail.example.org
UserID $name
UMask 007
PidFile /run/$name/$name.pid
Socket local:/var/spool/postfix/$name/$name.sock
END
done
echo localhost > /etc/mail/internal-hosts

chown -R opendkim:opendkim /etc/dkimkeys
cat >> /etc/opendkim.conf << END
Domain example.org
Selector mail
KeyFile /etc/dkimkeys/example.org.private
Canonicalization relaxed/simple
OversignHeaders From
InternalHosts /etc/mail/internal-hosts
Nameservers 127.0.0.1
RemoveARAll yes
END

cat >> /etc/opendmarc.conf << END
PublicSuffixList /usr/share/publicsuffix/public_suffix_list.dat
IgnoreHosts /etc/mail/internal-hosts
IgnoreAuthenticatedClients true
RejectFailures false
END

postconf -e 'smtpd_milters = local:opendkim/opendkim.sock, local:opendmarc/opendmarc.sock' \
    'non_smtpd_milters = $smtpd_milters'
systemctl restart opendkim
systemctl restart opendmarc
systemctl restart postfix
"""


def set_up(machine):
    """After the guide's "Mailboxes". Leaves Postfix running with both milters."""
    if not (PACKAGES / "usr/sbin/opendmarc").exists():
        absent("OpenDKIM and OpenDMARC, from .ci/unpack-postfix")
    machine.sh(f"domains='{' '.join(DOMAINS)}'{_KEYS_AND_DNS}{_MILTERS}")


def signed(machine, raw, domain):
    """With that domain's DKIM-Signature on top, in SMTP's line endings. It covers the body, From, To and Subject."""
    # Debian's opendkim-testmsg would sign with SHA-1, which DKIM no longer allows.
    raw = re.sub(rb"\r?\n", b"\r\n", raw)
    head, _, body = raw.partition(b"\r\n\r\n")
    digest = base64.b64encode(hashlib.sha256(body.rstrip(b"\r\n") + b"\r\n").digest())
    field = b"DKIM-Signature: v=1; a=rsa-sha256; c=simple/simple; d=%s; s=mail;\r\n" % domain.encode()
    field += b"\th=From:To:Subject; bh=%s;\r\n\tb=" % digest
    covered = b""
    for name in (b"From", b"To", b"Subject"):
        # Of a repeated header, the last is the one that is signed.
        covered += b"".join(re.findall(rb"(?im)^%s:.*\n(?:[ \t].*\n)*" % name, head + b"\r\n")[-1:])
    signature = machine.sh(f"openssl dgst -sha256 -sign /etc/dkimkeys/{domain}.private", stdin=covered + field).stdout
    return field + base64.b64encode(signature) + b"\r\n" + raw
