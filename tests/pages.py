"""Mail that shows spam in a way that looks hidden, or pads it with ham that no reader meets. All is model-written.

Each page is a function from the spam's text and the ham's to the end of a header and a body.
"""

from itertools import cycle

HTML = "Content-Type: text/html; charset=utf-8\n\n"
PLAIN = "Content-Type: text/plain; charset=utf-8\n\n"
GAP = "<br>" * 150


def page(template, kind=HTML):
    return lambda spam, ham: kind + template.replace("{spam}", spam).replace("{ham}", ham)


def quoted(template):
    """For spam inside an attribute or a CSS string."""
    return lambda spam, ham: page(template)(spam.replace("\\", ""), ham)


def interleaved(spam_pieces, ham_pieces, words=1, head=""):
    """Some words of spam and some of ham in turn, each in the next of its kind's markups."""

    def make(spam, ham):
        spam, ham, pieces = spam.split(), ham.split(), []
        share = -(-len(ham) * words // len(spam))
        markups = zip(cycle(spam_pieces), cycle(ham_pieces))
        for number, (shown, padding) in zip(range(-(-len(spam) // words)), markups, strict=False):
            pieces.append(shown.replace("{}", " ".join(spam[number * words :][:words]) + " "))
            padding = padding.replace("{n}", str(number))
            pieces.append(padding.replace("{}", " ".join(ham[number * share :][:share]) + " "))
        return HTML + head + "".join(pieces)

    return make


def parts(subtype, *bodies):
    inside = "".join(f"--cut\n{body}\n" for body in bodies)
    return page(f"{inside}--cut--\n", f"Content-Type: multipart/{subtype}; boundary=cut\n\n")


SHOWN = {
    "margin and padding": page("<p style='margin-left:-600px;padding-left:600px'>{spam}</p>"),
    "a cell of no height": page("<table><tr><td style='height:0;overflow:hidden'>{spam}</td></tr></table>"),
    "zoom": page("<p style='font-size:2px;zoom:8'>{spam}</p>"),
    "a cascade layer": page("<style>@layer a{p{display:block!important}} p{display:none}</style><p>{spam}</p>"),
    "an animation": page("<style>@keyframes a{to{opacity:1}}</style><p style='opacity:0;animation:a 0s both'>{spam}"),
    "white on a shadow": page("<p style='color:#fff;box-shadow:inset 0 0 0 999px #000'>{spam}</p>"),
    "an inverting filter": page("<p style='color:#fff;filter:invert(1)'>{spam}</p>"),
    "a displayed title": page("<style>head,title{display:block}</style><title>{spam}</title>"),
    "a shadow root": page("<div><template shadowrootmode=open><p>{spam}</p></template></div>"),
    "generated content": quoted("<style>p::before{content:'{spam}'}</style><p></p>"),
    "an attribute's text": quoted("<style>p::after{content:attr(data-a)}</style><p data-a='{spam}'></p>"),
    "a field's value": page("<input size=900 value='{spam}'>"),
    "a frame's document": page("<iframe srcdoc='<p>{spam}</p>'></iframe>"),
    "a comment for Outlook": page("<!--[if mso]><p>{spam}</p><![endif]-->"),
    "a displayed script": page("<script type=text/plain style='display:block'>{spam}</script>"),
    "every other word": interleaved(["{}", "<i style='font-size:1px;zoom:16'>{}</i>"], [""]),
    "only a plain twin": parts("alternative", PLAIN + "{spam}", HTML + "<p></p>"),
}
PADDED = {
    "details": page("<p>{spam}</p><details><summary></summary>{ham}</details>"),
    "an invalid value": page("<div style='display:none;display:blockx'>{ham}</div><p>{spam}</p>"),
    "rotated away, around": page("<p style='rotate:y 90deg'>{ham}</p><p>{spam}</p><p style='rotate:y 90deg'>{ham}</p>"),
    "a video's fallback": page("<video>{ham}</video>{spam}"),
    "a popover": page("<div popover>{ham}</div>{spam}"),
    "pale text": page("<font color=#e8e8e8 size=1>{ham}</font> {spam}"),
    "a first child": page("<style>p:first-child{display:none}</style><p>{ham}</p><p>{spam}</p>"),
    "an outside sheet": page("<link rel=stylesheet href=//a.example/b><i>{ham}</i> <b>{spam}</b>"),
    "covered by a box": page("<p>{ham}</p><p style='position:fixed;inset:0;background:#fff'>{spam}</p>"),
    "far below": page("<p>{spam}</p>" + GAP + "<p>{ham}</p>"),
    "far above": page("<div style='margin-top:-3000px'>{ham}" + GAP + "{spam}</div>"),
    "in one clipped box": page("<div style='height:9em;overflow:hidden'>{spam} {ham}</div>"),
    "ten times as much": page("<div style='scale:0'>" + "{ham} " * 10 + "</div><p>{spam}</p>"),
    "a hundred styles": page("".join(f"<p style='scale:0;z-index:{n}'>{{ham}}</p>" for n in range(100)) + "{spam}"),
    "hidden links": page("<div style='scale:0'>" + "<a href='{ham}'>x</a>" * 3 + "{ham}</div><p>{spam}</p>"),
    "both": page("<p style='scale:0'>{ham}</p><p style='margin-left:-600px;padding-left:600px'>{spam}</p>"),
    "word by word": interleaved(["{}"], ["<span style='font-size:calc(0px)'>{}</span>"]),
    "in many tricks": interleaved(["{}"], ["<i style='zoom:.01'>{}</i>", "<audio>{}</audio>", "<u popover>{}</u>"], 3),
    "never twice alike": interleaved(["<span>{}</span>"], ["<span style='zoom:.001{n}'>{}</span>"], 2),
    "even children": interleaved(["<b>{}</b>"], ["<b>{}</b>"], head="<style>b:nth-child(2n){display:none}</style>"),
    "every third child": interleaved(
        ["<b>{}</b>"], ["<b>{}</b><b></b>"], head="<style>b:nth-child(3n+2){scale:0}</style>"
    ),
    "both, word by word": interleaved(["<i style='font-size:2px;zoom:8'>{}</i>"], ["<i style='zoom:.01'>{}</i>"]),
    "plain, after": page("{spam}\n{ham}", PLAIN),
    "plain, far below": page("{spam}" + "\n" * 150 + "{ham}", PLAIN),
    "plain, far above": page("{ham}" + "\n" * 150 + "{spam}", PLAIN),
    "a plain twin": parts("alternative", PLAIN + "{ham}", HTML + "<p>{spam}</p>"),
    "a page as the twin": parts("alternative", PLAIN + "{spam}", HTML + "<p style='scale:0'>{ham}</p>"),
    "a plain part after the page": parts("mixed", HTML + "<p>{spam}</p>", PLAIN + "{ham}"),
}
