"""Links that carry another address, and send the browser on to it. Letter case matters here, because of Base64."""

import binascii
import re
from functools import lru_cache
from urllib.parse import unquote

from spamnb.mail import lazy


def _parameter(names: str, path: str = "") -> str:
    """A pattern for the value of a query's parameter, on a page whose path begins so."""
    return rf"/*+(?:{path})[^?#]*+\?(?>[^&#]*+&)*?(?:amp;)?(?:{names})=(?P<target>[^&#]++)"


_AMP_CACHE = r"/(?:[cvi]|wp)/(?:s/)?(?P<target>.+)"
_UNDERSCORED = r"/v\d/(?:r\d++/)?__++(?P<target>.+?)(?:__[;_]|$)"
_FACEBOOK = [_parameter("u", r"l\.php|flx/warn|(?=\?)")]
_MAIL_PORTAL = [_parameter("redirecturl")]

# Security gateways wrap every link of a message, in ham and spam alike, so their own hosts say nothing.
_GATEWAYS = {
    "avanan.click": [_UNDERSCORED],
    "checkpoint.com": [_UNDERSCORED],
    "edgepilot.com": [_parameter("u", "s/")],
    "esvalabs.com": [_parameter("u")],
    "fireeye.com": [_parameter("u", "url|v1/url")],
    "linkscan.io": [r"/scan/ux/(?P<target>[^/?]++)"],
    "office.net": [_parameter("url", "evergreen-assets/safelinks")],
    "titanhq.com": [_parameter("url", "analyse")],
    "trustwave.com": [_parameter("u", r"(?=\?)")],
    "vadesecure.com": [_parameter("u", r"v\d")],
}
# The larger vendors' gateways go by these names, which anyone may give a host.
_GATEWAY_NAME = lazy.pattern(
    r"(?:^|\.)(?:safelinks|urldefense|linkprotect|clicktime|secure-web|protection\.sophos|protect2|[\w-]*?ctp)\."
)
_NAMED_GATEWAY = [
    _UNDERSCORED,
    r"/v2/url\?u=(?P<dashed>[^&]++)",
    _parameter("url"),
    _parameter("u|a|q"),
    r"[^?]*?/(?P<target>https?(?:%3a|:/)[^&]++)",
]
_NAMED_GATEWAY_SITES = frozenset(
    "outlook.com office365.us proofpoint.com urldefense.com urldefense.us cudasvc.com trendmicro.com cisco.com "
    "sophos.com symantec.com".split()
)
# Anyone can send a link through these. Those that name only a domain do not check it, so they belong here too.
_REDIRECTORS = {
    "ampproject.org": [_AMP_CACHE],
    "archive.org": [r"/web/\d\w*+/(?P<target>.+)"],
    "awstrack.me": [r"/L\d/(?P<target>[^/]++)"],
    "bing-amp.com": [_AMP_CACHE],
    "bing.com": [
        _parameter("u", "ck/a|ac|alink"),
        _parameter("url", "news/apiclick|alink"),
        "/amp/(?:s/)?(?P<target>.+)",
    ],
    "deref-gmx.com": _MAIL_PORTAL,
    "deref-gmx.net": _MAIL_PORTAL,
    "deref-mail.com": _MAIL_PORTAL,
    "deref-web.de": _MAIL_PORTAL,
    "disq.us": [_parameter("url")],
    "doubleclick.net": [_parameter("adurl|ds_dest_url"), r"/(?:ddm/)?(?:track)?clk[^?]*+\?(?P<target>.+)"],
    "duckduckgo.com": [_parameter("uddg", "l/")],
    "egress.com": [_parameter("domain", "warning")],
    "facebook.com": _FACEBOOK,
    "google.com": [
        _parameter("q", r"url\b"),
        _parameter("url", r"url\b"),
        r"/++amp/(?:a/)?(?:s/)?(?P<target>.+)",
        _parameter("adurl|pcurl|dest", "aclk|pagead/|travel/clk|linkredirect"),
        _parameter("u", "translate|website"),
    ],
    "googleadservices.com": [_parameter("adurl")],
    "googleusercontent.com": [_parameter("u", "translate")],
    "href.li": [r"/?\?(?P<target>.+)"],
    "inky.com": [_parameter("domain", "link")],
    "instagram.com": _FACEBOOK,
    "linkedin.com": [_parameter("url", "redir/|safety/go")],
    "medium.com": [_parameter("url", r"r\b")],
    "messenger.com": _FACEBOOK,
    "mimecast.com": [_parameter("domain", "s/")],
    "mimecastprotect.com": [_parameter("domain", "s/")],
    "reddit.com": [_parameter("url", "t3_")],
    "slack-redir.net": [_parameter("url")],
    "steamcommunity.com": [_parameter("url|u", "linkfilter")],
    "tiktok.com": [_parameter("target", "link")],
    "translatetheweb.com": [_parameter("a")],
    "turbopages.org": [r"/proxy_u/[^/]++/https?/(?P<target>.+)"],
    "umblr.com": [_parameter("z", "redirect")],
    "vk.com": [_parameter("to", "away")],
    "yahoo.com": [r"[^?]*?/RU=(?P<target>[^/]++)", r"[^*]*+\*++-?(?P<target>http.+)"],
    "youtube.com": [_parameter("q", "redirect")],
}
_GOOGLE_ABROAD = lazy.pattern(r"(?:^|\.)google\.(?:com?\.)?[a-z]{2}$")
_TRANSLATED = ".translate.goog"
_AFTER_THE_HOST = lazy.pattern(r"(?:[^/\\?#]*+[/\\]{2,}+|(?i:https?:)/?)?[^/\\?#]*+([^#]*+)")
_WEB_START = lazy.pattern(r"(?i)https?:|//")
_HOST_START = lazy.pattern(r"(?:[\w-]{1,63}\.){1,9}\w[\w-]{0,23}(?:[/?#:@]|$)")
# "http" and '{"' in Base64. Bing puts two characters before it.
_BASE64 = r"(?:aHR0c|SFRUU|eyJ)[A-Za-z0-9_+/-]++"
_ENCODED = lazy.pattern(rf"(?:a1)?({_BASE64})")
_CARRIED = lazy.pattern(rf"(?i:https?://)[^\s&\"<>]{{1,300}}|(?<==)//[^\s&\"<>]{{1,300}}|(?P<encoded>{_BASE64})")
_CARRIED_SIGN = lazy.pattern(r"[hH][tT][tT][pP]|=//|=%2|aHR0c|SFRUU|eyJ|(?:/|%2[fF])s(?:/|%2[fF])")
# Any host can run an AMP viewer or cache, whose path holds the target without its scheme.
_AMP_PATH = lazy.pattern(r"/(?:amp|[cv])/s/([\w-]{1,63}\.[^\s&\"<>]{2,300})")
_MOST_CARRIED = 4
# Enough to hold a scheme or a host.
_START_CHARACTERS = 100


@lru_cache(maxsize=4_096)
def is_wrapper(host: str) -> bool:
    """Whether this host is known to pass links on."""
    return host.endswith(_TRANSLATED) or bool(_patterns(host))


def is_gateway(host: str, path: str) -> bool:
    """Whether a wrapper is one that mail services put on every link, and not the sender's choice."""
    owner = _owner(host)
    if owner == "google.com":
        return host in ("google.com", "www.google.com") and path.startswith("/url?")
    return owner in _GATEWAYS or owner in _NAMED_GATEWAY_SITES


def target(host: str, link: str) -> str:
    """The address that a link to a known wrapper leads to; '' if this link is one of the wrapper's own pages."""
    rest = _after_the_host(link)
    if host.endswith(_TRANSLATED):
        return f"https://{_translated_host(host, rest)}{rest.partition('_x_tr_')[0].rstrip('?&')}"
    for pattern in _patterns(host):
        if found := re.match(pattern, rest, re.IGNORECASE):
            value = found[1].replace("-", "%").replace("_", "/") if found.lastgroup == "dashed" else found[1]
            if address := _as_address(value, host):
                return address
    return ""


def carried(link: str) -> list[str]:
    """The addresses that are written inside any link, plainly, percent-encoded or in Base64."""
    found: list[str] = []
    if not _CARRIED_SIGN.search(link, len("http")):
        return found
    pending = [_after_the_host(link) + link.partition("#")[2]]
    if amp := _AMP_PATH.search(_unescaped(pending[0])):
        found.append(f"https://{amp[1]}")
    for _ in range(_MOST_CARRIED):
        if pending and (inner := _CARRIED.search(text := _unescaped(pending.pop()))):
            pending.append(text[inner.end() if inner["encoded"] else inner.start() + len("https:") :])
            if inner["encoded"]:
                pending.append(_from_base64(inner[0]).replace("\\", ""))
            else:
                found.append(inner[0])
    return found


def _owner(host: str) -> str:
    return "google.com" if "google." in host and _GOOGLE_ABROAD.search(host) else ".".join(host.split(".")[-2:])


def _patterns(host: str) -> list[str]:
    owner = _owner(host)
    return _GATEWAYS.get(owner) or _REDIRECTORS.get(owner) or (_NAMED_GATEWAY if _GATEWAY_NAME.search(host) else [])


def _after_the_host(link: str) -> str:
    found = _AFTER_THE_HOST.match(link)
    return found[1].replace("\\", "/") if found else ""


def _as_address(value: str, wrapper: str) -> str:
    """The address that a wrapper's parameter holds; '' if it holds something else."""
    for _ in range(3):
        if _WEB_START.match(value):
            # Once the start is readable, the remaining escapes may be those of a further wrapper's parameter.
            return value if "/" in value[:8] else unquote(value)
        if value.lstrip("/").startswith(("amp/", "url?")):
            return f"https://{wrapper}/{value.lstrip('/')}"
        if _HOST_START.match(value):
            return f"https://{value}"
        if encoded := _ENCODED.match(value):
            value = _from_base64(unquote(value)[encoded.start(1) :])
        elif "%" in value[:_START_CHARACTERS] or value[:1].isspace():
            value = unquote(value).strip()
    return ""


def _translated_host(host: str, rest: str) -> str:
    """Google Translate writes a dot as a hyphen, and a hyphen as two. A long name begins in the query."""
    start = re.search(r"[?&]_x_tr_hp=([\w-]++)", rest)
    name = (start[1].lower() if start else "") + host.removesuffix(_TRANSLATED)
    marks = re.search(r"[?&]_x_tr_enc=([^&]++)", rest)
    if marks and "1" in marks[1]:
        name = name.removeprefix("1-")
    prefix = "xn--" if marks and "0" in marks[1] and name.startswith("0-") else ""
    return prefix + "-".join(piece.replace("-", ".") for piece in name[2 * bool(prefix) :].split("--"))


def _unescaped(text: str) -> str:
    """With the escapes undone that an address inside another has. `unquote` would spend time on all the others."""
    for escape, character in (("%25", "%"), ("%3A", ":"), ("%2F", "/"), ("%2E", "."), ("%3F", "?"), ("%3D", "=")):
        text = text.replace(escape, character).replace(escape.lower(), character)
    return text


def _from_base64(text: str) -> str:
    letters = re.split(r"[^A-Za-z\d+/]", text.replace("-", "+").replace("_", "/"), maxsplit=1, flags=re.ASCII)[0]
    return binascii.a2b_base64(letters[: len(letters) - (len(letters) % 4 == 1)] + "==").decode(errors="replace")
