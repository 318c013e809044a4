import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import html, message, words

from spamnb.mail.html import colours, css


@pytest.mark.parametrize(
    "page",
    [
        "<style>#k{display:block}.k{display:none} body>p.j{visibility:hidden}</style><p id=k class=k>seen<p class=j>no",
        "<style>p{display:none}p{display:block} i{display:none!important}</style><p>seen <i style='display:inline'>no",
        "<style>p{display:none !IMPORTANT}</style><p style='display:block!important'>seen<p>no",
        "<style>h1+p, h2~i{opacity:0}</style><p>seen</p><h1></h1><p>no</p><h2></h2><br><i>no</i>",
        "<style>[data-x^=a], li:nth-child(2), b:not(.k){display:none}</style>"
        "<u data-x=ab>no</u><ul><li>seen<li>no</ul>",
        "<style>div:has(>i), :is(u,s){display:none}</style><div><i>no</i></div><div>seen <s>no</s></div>",
        "<style>.\\6b {d\\69splay:/**/n\\6f ne}</style>seen <p class=k>no",
        "<style>i{content:'}';display:none} b{background:url(a;display:none;)}</style><b>seen</b> <i>no</i>",
        "<style>@media screen and (min-width:1px){i{display:none}} @media print{b{display:none}}</style>"
        "<b>seen</b><i>no",
        "<style>@media (max-width:600px){b{display:none}} @supports (color:red){i{display:none}}</style>"
        "<b>seen</b><i>no",
        "<style media=print>b{display:none}</style><style>@import 'a';i{display:none}</style><b>seen</b><i>no",
        "<!--<style>b{display:none}</style>--><b title='<style>b{display:none}</style>'>seen</b>",
        "<b>seen</b><i>no</i><style><!-- i{display:none} --></style>",
        "<style>b,:nonsense{display:none} b:hover,b::before{display:none}</style><b>seen</b>",
        "<!DOCTYPE html><style>.K{display:none}</style><b class=k>seen</b><i class=K>no",
        "<style>.K, P .J{display:none}</style><p>seen <i class=k>no</i><i class=j>no",
        "<style>:root{--a:#fff} b{--a:#000} b,i{color:var(--a)} u{display:var(--b,none)}</style>"
        "<b>seen</b><i>no</i><u>no",
        "<style>a:link{color:white}</style><a>seen</a> <a href=x>no</a>",
        "<p hidden style='display:block'>seen<p style='display:none;display:nonsense'>no",
        "<p style='background-color:#000;background:#fff'>seen<p style='background:#fff;background-color:#000'>no",
        "<p style='left:-9999px'>seen<p style='position:fixed;left:9999px'>no",
        "<b style='height:0;overflow:hidden'>seen</b><p style='height:0;overflow:hidden'>no",
        "<p bgcolor=black>seen<p><font color=fffffg>",
        "<div style='font-size:50%'>seen<p style='font-size:.5em'><i style='font-size:50%'>no",
        "<div style='opacity:.2'>seen<p style='opacity:20%'>no",
        "<div style='visibility:hidden'>no<p style='visibility:visible'>seen",
        "<div style='background:#000'><p style='color:#fff;background:rgba(255,255,255,.1)'>seen",
        "<p style='color:transparent;text-shadow:0 0 #000'>seen<p style='-webkit-text-fill-color:transparent'>no",
        "<div style='font-size:0'>no<table><tr><td>seen",
        "<p>seen<dialog>no</dialog><datalist>no</datalist>",
    ],
)
def test_the_cascade_decides(page):
    assert words(html(page)) == ["seen"]


@pytest.mark.parametrize(
    "style",
    "color:#fff0|color:#00000005|color:rgb(100% 100% 100%)|color:rgb(0 0 0 / 2%)"
    "|color:hwb(9 100% 0%)|color:lab(100 0 0)"
    "|color:oklch(1 0 0)|color:color(display-p3 1 1 1)|color:hsla(1turn 0% 99%)|color:snow|font:0/0 a|font-size:1e-1px"
    "|font:bold 1px serif|font-size:calc(0px)|transform:scale(0)|filter:opacity(0)|clip-path:inset(100%)"
    "|position:absolute;clip:rect(0,0,0,0)|margin:0 0 0 -99em|content-visibility:hidden|width:0;overflow:clip".split(
        "|"
    ),
)
def test_ways_to_hide(style):
    assert words(html(f"<p>seen<p style='{style}'>no")) == ["seen"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [("lab(54.29 80.8 69.89)", (255, 0, 0)), ("oklab(0.452 -0.0325 -0.3115)", (0, 0, 255)), ("#1a3", (17, 170, 51))],
)
def test_colours_in_srgb(value, expected):
    assert colours.parse(value)[:3] == pytest.approx(expected, abs=4)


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


PIECES = [
    "color",
    "a",
    ":",
    ":",
    ";",
    " ",
    "'",
    '"',
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "\\",
    "/*",
    "*/",
    "!important",
    "\n",
]


@given(st.lists(st.sampled_from([*PIECES, "color:a;"])).map("".join))
def test_a_plain_block_is_split_as_the_parser_would(block):
    def marks(declarations):
        return [is_important for name, _, is_important in declarations if name == "color"]

    if css.is_plain(block):
        assert marks(css.plain_declarations(block)) == marks(css.parsed_declarations(block))
