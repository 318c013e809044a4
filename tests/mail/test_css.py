"""The guess at what a page hides, which has to be right for ordinary mail, and the cost of making it."""

import json
import random
import sys
from base64 import b64encode

import pytest
from made_files import with_file
from reading import html, message, named, words
from support import run

from spamnb.mail.html import colours


@pytest.mark.parametrize(
    "page",
    [
        "<style>#k{display:block}.k{display:none} body>p.j{visibility:hidden}</style><p id=k class=k>seen<p class=j>no",
        "<style>p{display:none}p{display:block} i{display:none!important}</style><p>seen <i style='display:inline'>no",
        "<style>p{display:none !IMPORTANT}</style><p style='display:block!important'>seen<p>no",
        "<style>/* b{display:none} */ .a { display: none }</style><b>seen</b><p class='b a'>no",
        "<style>@media screen and (min-width:1px){i{display:none}} @media print{b{display:none}}</style>"
        "<b>seen</b><i>no",
        "<style>@media (max-width:600px){b{display:none}} i{display:none}</style><b>seen</b><i>no",
        "<style media=print>b{display:none}</style><style>@import 'a';i{display:none}</style><b>seen</b><i>no",
        "<!--<style>b{display:none}</style>--><b title='<style>b{display:none}</style>'>seen</b>",
        "<b>seen</b><i>no</i><style><!-- i{display:none} --></style>",
        "<style>b:hover,b::before,u+b,[x] b{display:none}</style><b>seen</b>",
        "<style>.K, P .J, div .s{display:none}</style><p><b class=s>seen</b> <i class=k>no</i><i class=j>no",
        "<style>a:link{color:white}</style><a>seen</a> <a href=x>no</a>",
        "<p hidden style='display:block'>seen<p hidden>no",
        "<p style='background-color:#000;background:#fff'>seen<p style='background:#fff;background-color:#000'>no",
        "<p style='color:#fff;background:var(--brand)'>seen",
        "<p style='left:-9999px'>seen<p style='position:fixed;left:-9999px'>no",
        "<b style='height:0;overflow:hidden'>seen</b><p style='height:0;overflow:hidden'>no",
        "<p bgcolor=black>seen<p><font color=ffffff>no",
        "<div style='font-size:50%'>seen<p style='font-size:.5em'><i style='font-size:50%'>no",
        "<div style='opacity:.2'>seen<p style='opacity:20%'>no",
        "<div style='visibility:hidden'>no<p style='visibility:visible'>seen",
        "<div style='background:#000'><p style='color:#fff;background:rgba(255,255,255,.1)'>seen",
        "<div style='font-size:0'>no<table><tr><td>seen",
        "<p>seen<dialog>no</dialog><datalist>no</datalist><!--[if mso]>no<![endif]-->",
    ],
)
def test_the_cascade_decides(page):
    assert words(html(page)) == ["seen"]


@pytest.mark.parametrize(
    "style",
    "color:#fff0|color:#00000005|color:rgb(100% 100% 100%)|color:rgb(0 0 0 / 2%)|color:hsla(1turn 0% 99%)|color:snow"
    "|font:0/0 a|font:bold 1px serif|margin-left:-99em|text-indent:-999px|width:0;overflow:clip".split("|"),
)
def test_ways_to_hide(style):
    assert words(html(f"<p>seen<p style='{style}'>no")) == ["seen"]


def test_any_text_is_a_colour_to_an_attribute():
    assert colours.parse_attribute("chucknorris") == (0xC0, 0, 0, 1)


@pytest.mark.parametrize(
    "page",
    [
        "<bdo dir=rtl>hsac niw</bdo>",
        "<p style='direction:rtl;unicode-bidi:bidi-override'>hsac\nniw",
        "&#x202e;hsac niw",
    ],
)
def test_reversed_text_is_read_as_shown(page):
    assert words(html(page)) == ["win", "cash"]


def test_an_override_leaves_hebrew_alone():
    assert words(html("\u202eשלום\u202c")) == ["שלום"]


def test_alternative_text_needs_an_image_to_stand_in():
    page = "<img alt=seen src=a><img alt=no width=1 src=a><img alt=no style='display:none' src=a>"
    assert (message(html(page)).image_text, words(html(page))) == ("seen", [])


def test_an_indented_style_sheet_is_not_taken_for_prose():
    sheet = "\n    .wide {\n      width: 100% !important;\n    }" * 20
    assert not any(stretch.hidden for stretch in message(html(f"<style>{sheet}</style>hi")).stretches)


TARGET = "https://enrol.example.net/s"


def encoded(text):
    return b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    "page",
    [
        f"<script>window.location.href='{TARGET}'</script>",
        f'<script>top.location.replace("{TARGET}")</script>',
        f"<script>const to = `{TARGET}#${{name}}`; setTimeout(() => {{ document.location = to }}, 9)</script>",
        f"<script>window.open('{TARGET}', '_self')</script>",
        "<script>window['loc' + 'ation'] = 'ht' + 'tps://enrol.exa' + \"mple.net/\"</script>",
        r"<script>location = 'https:\/\/\x65nrol.\u0065xample.net'</script>",
        "<script>location.assign(decodeURIComponent('https%3A%2F%2Fenrol.example.net'))</script>",
        "<script>location = '//enrol.example.net/'</script>",
        f"<script>location = atob('{encoded(TARGET)}')</script>",
        "<script>eval(atob('{}'))</script>".format(encoded(f"location=atob('{encoded(TARGET)}')")),
        f"<script>{'/**/' * 100_000}location='{TARGET}'</script>",
        f"<body onload=\"location='{TARGET}'\">",
        f"<svg><script><![CDATA[location='{TARGET}']]></script></svg>",
        f"<a href=\"javascript:location='{TARGET}'\">open</a>",
        f"<meta http-equiv=refresh content='0; URL = {TARGET}'>",
        f"<meta http-equiv=refresh content='0;{TARGET}'>",
        f"<iframe src='{TARGET}'></iframe>",
        f"<form action='{TARGET}'></form>",
    ],
    ids=lambda page: page[:60],
)
def test_where_an_attached_page_leads_is_a_link(page):
    assert "enrol.example.net" in named(with_file(f"<html>{page}".encode(), "a.html"), "link host")


def test_a_script_that_leads_nowhere_or_cannot_run_has_no_links():
    assert not named(with_file(f"<html><script>var help='{TARGET}'</script>".encode(), "a.html"), "link host")
    assert not named(html(f"<script>location='{TARGET}'</script>"), "link host")


PIECES = (
    "<style>|</style>|<script>|</script>|<p class=a id=b>|<a href=|<base href=|<img alt=|<td>|<b |<!--[if |-->|<!--"
    "| style='|'>|\"|'|{|}|(|)|[|]|;|:|,|\\|/*|*/|.a|#b|p|*| |>|+|~|:nth-child(|@media |(min-width:|1|-|.|e9|9999|%|px"
    "|color:|background:|font:|font-size:|opacity:|var(--a)|!important|rgb(|hsl(|none|url(|http://|//|&#|&#x|&|\n|=|٣"
    "|location|%41|\\x|aaaaaaaaaaaaaaaa|\u202e|\u200b|\0|<font color=|<bdo dir=rtl>|</p>|<table>|<meta content=|word "
).split("|")
STARTS = ["", "<style>", "<style>p{", "<style>@media ", "<p style='", "<p style='color:", "<script>", "<meta content='"]
READ_EACH = """
import json, resource, signal, sys
from spamnb.mail.email import Email
from spamnb.text.extractor import NEWEST_VERSION, Extractor
resource.setrlimit(resource.RLIMIT_DATA, (600_000_000, 600_000_000))
for head, start, unit, times in json.load(sys.stdin):
    print(repr((head, start, unit, times)), file=sys.stderr)
    # The signal ends the process. Work that grows faster than the input would take minutes.
    signal.setitimer(signal.ITIMER_PROF, 10)
    raw = f"From: a@example.org\\n{head}Content-Type: text/html\\n\\n{start}{unit * times}}}'></style><p class=a>x"
    refusals = Extractor(NEWEST_VERSION, "mail", (), True).extract([Email(raw.encode())])[1]
    assert not refusals, refusals
"""


@pytest.mark.parametrize("seed", range(2))
def test_no_page_is_refused_or_costs_much(seed):
    chance, cases = random.Random(seed), []
    for number in range(600):
        is_large = number % 20 == 0
        unit = "".join(chance.choices(PIECES, k=chance.randint(1, 4 if is_large else 30)))
        head = chance.choice(["", "Content-Disposition: attachment; filename=a.html\n"])
        cases.append((head, chance.choice(STARTS), unit, 150_000 // len(unit) if is_large else 1))
    done = run(sys.executable, "-c", READ_EACH, stdin=json.dumps(cases).encode(), code=None)
    assert done.returncode == 0, done.err[-300:]
