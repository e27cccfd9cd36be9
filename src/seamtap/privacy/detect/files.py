"""Secrets in files that hold nothing else, and so need not name them."""

from seamtap.privacy.detect.phrases import Phrase
from seamtap.privacy.detect.values import Shape

_PGPASS = r":(?:[56]\d{3}|[12]543\d|25060|\*):[\w*-]+:[\w*.@-]+:"
_RANDOM_VARIABLE = r"""["']?(?P<value>(?=[\w+/-]*[a-z])(?=[\w+/-]*[A-Z])(?=[\w+/-]*\d)\w[\w+/-]{19,}+=*)["']?\r?\n"""
_HARMLESS = r"(?<!ID=)(?<!SHA=|SUM=|DIR=)(?<!HASH=|PATH=|NAME=|CERT=)(?<!VERSION=)(?<!PUBLIC_KEY=)"

CREDENTIAL_FILES = [
    # .pgpass and .netrc
    Phrase(_PGPASS, r"(?![\da-f]{4}\W)(?P<value>\S+)\r?\n"),
    Phrase(r"\b(?:machine \S+|default)\s+login \S+\s+", r"(?:\S+\s+)?password\s+"),
    # Password hashes, in shadow, htpasswd, LDIF and database dumps
    Phrase(r"\$(?:[156]|g?y|apr1|2[abxy]|argon2i?d?|scrypt|pbkdf2[\w-]*)\$", r"(?P<value>(?=\S+\$)[\w./$=,+]{20,})"),
    Phrase(r"\{S?SHA\d*\}|pbkdf2_sha\d+\$\d+\$", r"(?P<value>[\w./$=+]{20,})", Shape.RANDOM),
    # Postfix's sasl_passwd, s3fs, PgBouncer's userlist and strongSwan
    Phrase(r"\]?:(?:587|465|25)[ \t]+[^\s:/]+:", r"(?!\d+\s)(?P<value>\S+)\r?\n", Shape.MIXED),
    Phrase(r"\bAKIA[A-Z\d]{16}[:, \t]", r"\s*(?P<value>[A-Za-z\d+/]{40})(?![\w+/])", Shape.RANDOM),
    Phrase(r" : (?:EAP|XAUTH) ", ""),
    Phrase(r"""\w"? +\* +""", r"""(?=\S+ +\*\r?\n)""", Shape.MIXED, ahead=r"\S+ +\*\r?\n"),  # PPP
    Phrase(r"\bKey Content +: ", ""),  # netsh
    Phrase(r"\bchpasswd:", r"(?:[^\n]*\n){1,4}?[^\n]*? [a-z]\w*:(?P<value>[^\s/]\S*+)\r*\n", Shape.MIXED),  # cloud-init
    # A variable of any name, set to something random
    Phrase(r"[A-Z]{2}\d*=", _HARMLESS + _RANDOM_VARIABLE, Shape.LONG_RANDOM, ahead=r"""["']?[\w+/-]{20}"""),
]
