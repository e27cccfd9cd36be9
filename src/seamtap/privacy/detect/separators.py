"""What can stand between a name and its value."""

import re

from seamtap.privacy.detect.reading import MARGIN

_CLOSE = rb"""(?:\\{0,3}["'`]|&quot;|\*\*|__)?"""
_TO_LITERAL = rb"""(?=[br@]?#?\\*["'`])"""
_NEXT_LINE = rb"[ \t]*+\r*\n" + MARGIN
_ONE_WORD = rb"(?=\S++\r*\n)(?!\S*:\r*\n|[\w.]+=[^=\s]|\w+\.[\w.]+=)"
_ABOUT_KEY = rb'\\?"?(?i:type|description|sensitive|noecho|required|secure|secret|enabled)\\?"? *+[:=]'
_ABOUT_LINE = _NEXT_LINE + _ABOUT_KEY + rb"[^\r\n]*+| ?" + _ABOUT_KEY + rb"[^,\r\n]*+,"
_VALUE_KEY = rb"(?i:(?:parameter|output|default_?|string|secret|data)?_?value|default|content)"
_TYPE = (
    rb"(?: ?: ?[&\w](?:[\w\[\].<>?']| \| |static ){0,30}?|\[\w*\]"
    rb"| (?i:string|as string|\[\]byte|text|n?varchar2?\(\d+\)))"
)
_SETS = rb"val|fill|type|send_?[kK]eys|set\w*+|default\w*+"
_SIGN = rb"(?:=>(?=[\s\"'\\])|:=|\?=|<-|->|:(?!:)|=|\xef\xbc\x9a)"
_FALLBACK = rb"(?:\|\|=?|\?\?=?|\?:|//|or|[=!]==?|\| ?default\(|\)?\.(?:unwrap_or|orElse|getOrElse|equals)\(|\{)"

_SEPARATORS = {
    # name: DB_PASSWORD, then value: …
    "paired": (
        _CLOSE + rb"(?:,|:| \{|: \{)?(?:" + _ABOUT_LINE + rb"){0,4}(?:" + _NEXT_LINE + rb"|[ \t]*+)(?:type=\S++ )?"
        rb"""(?<=[\s,{>\x92])\\?["']?-{0,2}""" + _VALUE_KEY + _CLOSE + rb"(?: *+[:=] *+|(?<=-[vV]alue) )"
    ),
    # <password>…</password>, and <key>password</key><string>…</string>
    "element": (
        rb"(?:</(?:key|[\w-]*name)>|(?:\\?\"[^<>\n]*+)?>(?=\s*+(?:" + MARGIN + rb")<[vV]alue))(?:" + _NEXT_LINE + rb")?"
        rb"<(?:string|[\w-]*[vV]alue)>(?=[^<\n]++</)"
        rb"""|(?:\\?["'])?(?: [\w:]++=\\?"[^"\n]*+"){0,3}>(?:<!\[CDATA\[)?(?=[^<\n]++<|[^\n]*\]\]>)"""
    ),
    # ${PASSWORD:-…}
    "default": rb":[-=]?(?=[^}\s\"']++\})",
    # password: str = "…", and env.PASSWORD || "…"
    "literal": rb"(?:%s *+:?=|(?:%s[\])}])? *+%s) *+%s" % (_TYPE, _CLOSE, _FALLBACK, _TO_LITERAL),
    # setPassword("…")
    "call": rb"\( *+" + _TO_LITERAL,
    # put("password", "…")
    "argument": rb"""(?:\\{0,3}["']\)?(?:, *+(?:default ?[=:] ?)?|\)\.(?:%s)\(| to )|, )%s""" % (_SETS, _TO_LITERAL),
    # An option and its value as two items of a list
    "item": rb"""\\?["']?,?""" + _NEXT_LINE + rb"""(?=\\?["']|(?<=- )[^\s-])""",
    # The value on the next line
    "block": rb"(?:: *+[|>][-+]?%s|%s ?[:=] ?[(\[\\]?%s%s)" % (_NEXT_LINE, _CLOSE, _NEXT_LINE, _ONE_WORD),
    "sign": (
        _CLOSE + rb"[\]}]?(?: [(\[][\w ]{1,20}[)\]])?(?:[ \t]|\.(?=[.:]))*+" + _SIGN + rb"(?:\*\*(?= ))?"
        rb"""[ \t]*+(?:\[(?=\\?["'])|&\w++ |!!str )?"""
    ),
    # | password | … |
    "cell": _CLOSE + rb" ++(?:\||\xe2\x94\x82) ++",
    "space": _CLOSE + rb"(?:[ \t]|\\t)++",
}

# The name of the group that matched says which it is.
SEPARATOR = re.compile(b"|".join(b"(?P<%s>%s)" % (name.encode(), separator) for name, separator in _SEPARATORS.items()))
