"""Secrets that a sentence gives away."""

from seamtap.privacy.detect.phrases import Phrase
from seamtap.privacy.detect.reading import MARGIN
from seamtap.privacy.detect.values import Shape

_PASSWORD = r"(?i:\b(?:pass(?:word|phrase|code|wd|wort)|pwd|senha|de passe|wachtwoord|kennwort|contraseña)(?:'s)? )"
_WORDS = r"(?:[^\s={};]{1,40}+ ){0,10}?"
_VERB = r"(?i:is|was|to|be|as|now|reads|use|try|remains|ist|lautet|est|es|\xc3\xa9|it'?s|-|->|\xe2\x80[\x93\x94])"
_STILL = r"(?: (?:now|still|just|currently|simply|actually|probably|either|literally|this))?"
_GAP = rf"(?: *+(?:\r*\n{MARGIN.decode()}){{1,2}}|[ \t]++)"
_IS = rf"(?:{_VERB}{_STILL}[:,]?|[\w.'/@-]+\)?[:?]){_GAP}(?:\*\*|\()?"
# In a sentence, a value has a digit or a symbol inside it, or capitals all over, and is no call or figure.
_ODD = (
    r"""(?=(?:\\?["'`]|\xe2\x80.)?(?![\w.]+\(\W|\d{1,5}(?![\w@#$%^&*+!-])|[A-Z]+[#-]?\d+(?![\w@#$%^&*+!])|\w+=|--"""
    r"""|passw\w+\d\b|[a-z]*\d+-[a-z]+\b|\w+-\d\b|[a-z_]+\.[a-z_]+\d?[;,)])(?=[^\s`]{6})\S{0,40}?(?:\d|[!@#$%^&*+]\w"""
    r"""|[A-Z][a-z]+[A-Z]\w*[!#$%]|[A-Z]\w{0,2}[A-Z][a-z]+[A-Z]|[a-z][A-Z][A-Za-z]?[A-Z]))"""
)
_QUOTED = r"""(?=\\?["'`]|\xe2\x80)"""
_LAST_WORD = r"(?P<word>[a-z]{6,}+)(?=[.,]?\r?\n|[.,] |\"| and )"

_SENTENCES = [
    Phrase(_PASSWORD, _WORDS + _IS + _ODD, Shape.MIXED),
    Phrase(_PASSWORD, r"(?:\w+ = )?\(?" + _ODD, Shape.MIXED, Shape.INVENTED),
    Phrase(_PASSWORD, rf"(?:(?:for|of|on) {_WORDS})?(?:is|was){_STILL}:? {_QUOTED}"),
    Phrase(_PASSWORD, rf"(?:(?:for|of|on) {_WORDS})?is{_STILL}:? {_LAST_WORD}"),
    Phrase(_PASSWORD, rf"for {_WORDS}[\w.@'-]+: {_LAST_WORD}"),
    Phrase(r"(?i:\b(?:user(?:name)?|login|as)(?: is)? \S+(?:,| with| and) password )", _LAST_WORD),
    Phrase(r"(?i:\b(?:with|and|the) pass(?:word|phrase) (?:to )?)", r"""(?=\\?["'])"""),
    Phrase(r"(?i:\b(?:secret|psk|token|api key) (?:is|was):? )", _ODD, Shape.INVENTED),
    Phrase(r"(?i:\b(?:pass|pw) (?:is|was):? )", _ODD, Shape.MIXED),
    Phrase(r"(?i:\bpw |\b(?:user(?:name)?|login):? [\w.@-]+,? (?:and |/ )?pass )", _ODD, Shape.MIXED),
    Phrase(r"\b(?:PIN|(?i:my pin|passcode)) ", r"(?:code |number )?(?:for [\w ]+ )?(?:is |was )?(?P<value>\d{4,8})\b"),
]
SENTENCES = [phrase._replace(is_sentence=True) for phrase in _SENTENCES]
