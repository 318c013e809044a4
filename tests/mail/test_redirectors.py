import base64
import random
from urllib.parse import quote

import pytest
from reading import html, named, names
from support import mail

from spamnb.mail import urls

TARGET = "https://Pay.my-shop.example/In?a=1&b=2"
HOST = "pay.my-shop.example"
QUOTED = quote(TARGET, safe="")


def encoded(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def bing(target):
    return f"https://www.bing.com/ck/a?!&&p={'0f' * 120}&u=a1{encoded(target)}&ntb=1"


def safelinks(target):
    return f"https://eur01.safelinks.protection.outlook.com/?url={quote(target, safe='')}&data=05"


REDIRECTED = [
    f"https://www.google.com/amp/s/{HOST}/in",
    f"HTTPS://Google.co.uk//amp/{HOST}",
    "https://google.de/amp/s/%70ay%2Emy-shop.example%2Fin",
    f"https://www.google.com.br/url?sa=t&q=&url={QUOTED}",
    f"https://www.google.fr/url?q=amp%2Fs%2F{HOST}",
    f"https://pay-my--shop-example.cdn.ampproject.org/c/s/{HOST}/in",
    "https://pay-my--shop-example.translate.goog/in?_x_tr_sl=auto",
    "https://shop-example.translate.goog/?_x_tr_hp=pay-my--",
    f"https://translate.google.com/translate?sl=auto&u={HOST}/in",
    f"https://www.googleadservices.com/pagead/aclk?sa=L&adurl={TARGET}",
    f"https://ad.doubleclick.net/ddm/clk/1;2;x?{TARGET}",
    bing(TARGET),
    f"https://www.bing.com/aclick?ld=e8&u={encoded(QUOTED)}",
    f"https://r.search.yahoo.com/_ylt=A/RV=2/RU={QUOTED}/RK=2/",
    f"https://duckduckgo.com/l/?uddg={QUOTED}",
    f"https://l.facebook.com/l.php?u={QUOTED}&h=AT",
    f"https://www.youtube.com/redirect?event=a&q={HOST}",
    f"https://a1.r.eu-west-1.awstrack.me/L0/{QUOTED}/1/01",
    f"https://web.archive.org/web/2024id_/{TARGET}",
    f"https://protect-eu.mimecast.com/s/AbC?domain={HOST}",
    safelinks(bing(f"https://www.google.com/amp/s/{HOST}")),
    bing(safelinks(bing("https://pay-my--shop-example.translate.goog/"))),
]
THROUGH_GATEWAYS = [
    safelinks(safelinks(TARGET)),
    f"https://eu-west-1.protection.sophos.com/?d=my-shop.example&u={quote(base64.b64encode(TARGET.encode()))}&i=1",
    f"https://protect.checkpoint.com/v2/___{TARGET}___.YzJ1",
    f"https://secure-web.cisco.com/1aB/{QUOTED}",
    f"https://linklock.titanhq.com/analyse?url={QUOTED}&data=e",
]


def link(target, text="here"):
    return html(f'<a href="{target}">{text}</a>')


@pytest.mark.parametrize("wrapped", REDIRECTED + THROUGH_GATEWAYS)
def test_a_wrapped_link_leads_to_its_target(wrapped):
    assert HOST in named(link(wrapped), "link host", version=1)
    assert HOST in named(mail(f"İ see {wrapped} now", kind="text/plain; charset=utf-8"), "link host")


@pytest.mark.parametrize("wrapped", REDIRECTED + THROUGH_GATEWAYS)
def test_the_senders_redirector_counts_too_and_a_gateway_does_not(wrapped):
    assert bool(urls.find("", [(wrapped, "")]).wrappers) == (wrapped in REDIRECTED)


@pytest.mark.parametrize(
    "target",
    [
        f"https://www.facebook.com/sharer.php?u={QUOTED}",
        f"https://www.bing.com/search?q={QUOTED}",
        f"https://sites.google.com/view/a?url={QUOTED}",
        f"https://bing.com.evil.example/ck/a?u=a1{encoded(TARGET)}",
        "https://www.bing.com/ck/a?u=a1L2ltYWdlcw",
    ],
)
def test_a_page_that_only_mentions_an_address_is_the_target(target):
    assert [address.host for address, _ in urls.find("", [(target, "")]).targets] == [target.split("/")[2]]


def test_a_decoy_parameter_does_not_hide_the_target():
    assert HOST in named(link(f"https://www.google.com/url?a=https://bank.example&q={QUOTED}"), "link host")


@pytest.mark.parametrize(("text", "is_false"), [("www.bing.com", True), (HOST, False), (bing(TARGET), False)])
def test_link_text_is_compared_with_the_target(text, is_false):
    assert ("link text names another host" in names(link(bing(TARGET), text))) == is_false


def test_past_the_budget_every_link_still_has_a_host():
    odd = [(f"//{'é' * 50}{number}.example.com", "") for number in range(500)]
    links = urls.find("", [*odd, ("https://evil.example/", "")])
    assert links.is_past_limit
    assert [address.host for address, _ in links.targets[-2:]] == ["xn.example.com", "evil.example"]


def test_no_damaged_wrapper_raises_an_error():
    chance = random.Random(0)
    for wrapped in (REDIRECTED + THROUGH_GATEWAYS) * 100:
        letters = list(wrapped)
        for _ in range(chance.randint(1, 4)):
            letters[chance.randrange(len(letters))] = chance.choice([*"%=&?/\\#-_.@:\n\0é٣İ", "", "aHR0c", "%ff"])
        links = urls.find("".join(letters), [("".join(letters), "")])
        assert links.targets
        urls.carried(links)
