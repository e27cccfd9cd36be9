"""Secrets that a sentence gives away."""

from seamtap.privacy.detect.phrases import Phrase
from seamtap.privacy.detect.values import Shape

_PASSWORD = r"(?i:\b(?:pass(?:word|phrase|code|wd|wort)?|pwd?|pin|senha|mot de passe|wachtwoord|contrase\xc3\xb1a) )"
_TOKEN = r"(?i:\b(?:secret|token|key|credentials?|creds|code) )"
_WORDS = r"(?:[^\s=(){};]{1,40}+ ){0,8}?"
_VERB = r"(?i:is|was|to|be|as|now|reads|becomes|remains|ist|lautet|est|es|\xc3\xa9|it'?s|-|\xe2\x80[\x93\x94])"
_IS = rf"(?:{_WORDS}(?:{_VERB}(?: (?:now|still|just|currently|simply|actually|set to|this))?[:,]?|[^\s=(){{}};]+:)\s++(?:\*\*)?)"
# In a sentence, a value has a digit or a symbol inside it, and is no call, path or figure.
_ODD = (
    r"""(?=["'`]|\xe2\x80|(?![\w.]+\(|\d{1,5}(?:\D|$))\S{0,40}?(?:\d|[!@#$%^&*+]\w|\w[!#$%*])|[A-Za-z]{16})(?=\S{6})"""
)
_PAIR = r"""`?[\w.@\\-]++`?(?: ?/ ?|:(?!/)| and | with )"""

_WITH_DIGIT = r"""(?:[\w'.,:@/-]+ )*[^\s(\d\x01]*(?:\d[^\s\x01]{3}|[^\s(\x01]{3}\d|[!@#$%]\w)"""
_WITH_TOKEN = r"""(?:[a-zA-Z'-]+:? )*[\r\n]*["'`]?[\w+/.-]{12}[\w+/.-]*"""
_AS_PASSWORD = r"(?i:(?:as|for) (?:\w+ )?(?:\w+ )?(?:\w+ )?(?:pass(?:word|phrase|code)|token|key|secret))"

SENTENCES = [
    Phrase(_PASSWORD, _IS + _ODD, least_if_bare=Shape.MIXED),
    Phrase(_PASSWORD, _ODD, Shape.MIXED),
    Phrase(r"(?i:\bpass(?:word|phrase)'s )", _ODD, Shape.MIXED),
    Phrase(_TOKEN, rf"(?:{_IS})?{_ODD}(?=\S{{12}})", Shape.RANDOM, ahead=_WITH_TOKEN),
    Phrase(r"(?i:\b(?:use|using|try|with|enter|type) )", _ODD, Shape.MIXED, ahead=rf"[^\s\x01]+ {_AS_PASSWORD}"),
    Phrase(
        r"(?i:\b(?:creds|credentials|log ?in|sign ?in|log on):? )",
        _WORDS + _PAIR + _ODD,
        Shape.MIXED,
        ahead=_WITH_DIGIT,
    ),
    Phrase(r"(?i:\buser(?:name)? ?/ ?pass(?:word)?:? )", _WORDS + _PAIR + _ODD, Shape.MIXED),
]
