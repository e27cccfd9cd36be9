"""Secrets that their position gives away: in a command line, an SQL statement or a well-known call."""

from seamtap.privacy.detect.phrases import Phrase
from seamtap.privacy.detect.values import Shape

# The other arguments of one command, which may go on over lines.
_ANY = r"(?:[^\n|;&]|\\\r?\n)*?"
_WORD = r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s"'-]\S*+)"""
_ARGUMENT = r"""\s*+(?:[^,()"'\n]|"[^"\n]*+"|'[^'\n]*+'|\([^()\n]*+\))++,"""
_QUOTED = r"""\s*+(?:Buffer\.from\(|\[\]byte\()?(?=b?\\?["'])"""


def _option(programs: str, options: str, least: Shape = Shape.WORDS) -> Phrase:
    return Phrase(rf"\b(?:{programs}) ", rf"{_ANY}(?<!\S)(?:{options})(?!\s)", least)


def _pair(cue: str, way: str, mark: str = ":", ahead: str = "", least: Shape = Shape.WORDS) -> list[Phrase]:
    """The second half of `user:password`, in either kind of quotes or in none."""
    halves = (
        rf'\\?"[^\s{mark}"]*+{mark}(?P<value>[^"\n]+?)\\?"',
        rf"'[^\s{mark}']*+{mark}(?P<value>[^'\n]++)'",
        rf"""[^\s{mark}"']*+{mark}(?P<value>[^\s"'`]++)""",
    )
    before, _, after = way.partition("PAIR")
    return [Phrase(cue, before + half + after, least, ahead=ahead) for half in halves]


_MYSQL = r"mysql(?:dump|admin|import|check|pump|sh|binlog)?|mariadb(?:-\w+)?|7za?|(?:un)?rar"
_ECHO = r"\b(?:echo|printf) "
_USER_OPTION = r"-[a-zA-Z]*[uUa] ?|--(?:proxy-)?(?:user|auth)[ =]"
_ENCODES = r"\b(?:btoa|b64encode|Buffer\.from|encode64|base64_encode)\(b?"
_PIPED = r"[^\n|]*\|"
_TAKES_PASSWORD = (
    r" *\| *(?:sudo -\w*S|(?:sudo )?(?:passwd|kinit|cryptsetup)|[^\n|]*--(?:password-stdin|with-token|passphrase-fd))"
)

COMMANDS = [
    _option(_MYSQL, r"-p"),
    _option(r"sshpass|mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell|beeline|hydra", r"-p ?"),
    _option(r"(?:docker|podman|buildah|skopeo|az|oc|cf|oras|registry|nerdctl|crane auth) login", r"-p[ =]"),
    _option(r"sqlcmd|bcp|osql|isql|ipmitool|(?:un)?zip|mosquitto_[ps]ub|rabbitmqadmin", r"-P ?"),
    _option(r"(?:redis|valkey|keydb)-(?:cli|benchmark)", r"-a "),
    _option(r"ldap(?:search|add|modify|delete|whoami|passwd)|security add-\w+-password", r"-w ?"),
    _option(r"ldappasswd|slappasswd", r"-s "),
    _option(r"twine upload|rabbitmqadmin|couchbase-cli|pscp|svn|vncviewer|iscsiadm|rdesktop", r"-p "),
    _option(r"useradd|usermod|security (?:unlock|create)-keychain", r"-p "),
    _option(r"plink|pscp|putty|psftp", r"-pw "),
    _option(r"ssh-keygen", r"-[NP] "),
    _option(r"openssl", r"-k |-hmac |-K "),
    _option(r"snmp(?:walk|get|set|bulkwalk)", r"-[cAX] "),
    _option(r"xfreerdp|signtool|cmdkey|schtasks", r"/(?:p|pass|rp)[: ]"),
    _option(r"nuget push", r"-k ", Shape.MIXED),
    _option(r"gh secret set", r"(?:-b|--body) "),
    _option(r"secret set|put-parameter|create-secret", r"--value[ =]", Shape.MIXED),
    Phrase(r" (?:-[uU]|--user(?:name)?)[ =]\S+ -[pP] ", r"(?![\d.:]+\s)", Shape.INVENTED),
    Phrase(r" -p ", r"(?=['\"]?\w\S*[A-Z])(?!\S*[/.:])", Shape.RANDOM, ahead=r"\S*[A-Z]"),
    Phrase(r"-pass(?:in|out|word)? pass:", ""),
    Phrase(r"\bhtpasswd ", rf"(?:-\w+ (?:\d+ )?)*?-(?:\w*n\w*b|\w*b\w*n)\w* (?:-\w+ )*(?:\d+ )?{_WORD} "),
    Phrase(r"\bhtpasswd ", rf"(?:-\w+ )*?-[^\Wn]*b[^\Wn]* (?:-\w+ )*(?:\d+ )?{_WORD} {_WORD} "),
    Phrase(r"\b(?:add_user|change_password|authenticate_user|wpa_passphrase) ", rf"{_WORD} ", if_bare=Shape.MIXED),
    Phrase(r"\b(?:mc alias set|mc config host add) ", rf"{_WORD} {_WORD} {_WORD} "),
    Phrase(r"\bnet user ", rf"{_WORD} (?![/*])"),
    Phrase(r"\bnet use ", r"[^\n]*?/u(?:ser)?:\S+ (?![/*])"),
    Phrase(r"\bmysqladmin ", rf"{_ANY}(?<!\S)password "),
    Phrase(r"\b(?:vault login|operator unseal|add-authtoken|ngrok authtoken|cargo login) ", "", Shape.RANDOM),
    Phrase(r"\bConvertTo-SecureString ", r"(?:-\w+ )*(?=\\?[\"'])"),
    Phrase(r"\b(?:sqlplus|expdp|impdp|rman target|sqlldr) ", r"(?:-\w+ )*(?:userid=)?\w+/\"?(?P<value>[^\s@\"]+)"),
    Phrase(r"\bAUTH ", r"(?:[a-z]+ )?(?=[^\s'\"]*[a-z]\S*\r?\n)", Shape.MIXED),
    Phrase(r"\bACL SETUSER ", r"[^\n]*? >"),
    Phrase(r"\bsudo -S ", r"[^\n]*?<<< *"),
    Phrase(_ECHO, rf"(?:-n |'%s' )?(?={_WORD}{_TAKES_PASSWORD})", ahead=_PIPED),
    *_pair(_ECHO, r"(?:-n )?PAIR *\| *(?:sudo )?(?:chpasswd|base64)", ahead=_PIPED),
    *_pair(r"\b(?:curl|https?|xh|wget|etcdctl|ab) ", rf"{_ANY}(?<!\S)(?:{_USER_OPTION})PAIR(?<!://)"),
    *_pair(r"\b(?:smbclient|rpcclient|smbmap|net rpc) ", rf"{_ANY}-U ?PAIR", "%"),
    *_pair(r"\blftp ", rf"{_ANY}-u ?PAIR", ","),
    *_pair(_ENCODES, r"(?=\\?[\"'])(?!.node:)PAIR", least=Shape.MIXED),
    Phrase(r"""\bsend (?:-- )?""", r"""\\?"(?P<value>[^\s"\\]+)\\+r""", Shape.INVENTED),
    # Network devices
    Phrase(r"\b(?:password|secret|key|key-string|md5) [05-9] ", r"(?=\S++\r?\n)", if_bare=Shape.MIXED),
    Phrase(r"\b(?:snmp-server community|r[ow]community6?|isakmp key|(?:tacacs|radius)-server key|key-string) ", ""),
]
STATEMENTS = [
    Phrase(
        r"\bIDENTIFIED (?:WITH \w+ )?BY |(?:['\"]|localhost|user \w+) identified (?:with \w+ )?by ", r"(?=\\?['\"])"
    ),
    Phrase(r"\bIDENTIFIED BY ", "", if_bare=Shape.MIXED),
    Phrase(r"(?i:\b(?:create|alter) (?:user|role|login) )", r"[^;]*?\b(?i:password)\s*=?\s*(?=[NE]?\\?')"),
    Phrase(r"(?i:\bset password for )", r"[^;=]*= *(?i:password\()?(?=')"),
    Phrase(r"(?i:\bpragma (?:re)?key ?= ?)", ""),
    Phrase(r"\b(?:KEY|SECRET) ", r"(?=\\?')", Shape.INVENTED, ahead=r"\\?'"),
]
_TAKES_LOGIN = (
    r"(?:Basic|Digest|Ntlm|Proxy)Auth\w*|\bauth ?= ?|\.login|(?:Network|Plain|Password|AWS|[ .])Credentials?"
    r"|basic_?[aA]uth(?:entication)?|PasswordAuthentication(?:Token)?|\.(?:auth|simple_bind_s|basic)|username_pw_set"
    r"|WiFi\.begin"
)
_CONNECTS = r"getConnection|mysqli?(?:_connect)?|new PDO|new Sequelize|PlainAuth|DBI->connect|FTP(?:_TLS)?|ftp_login"
_SIGNS = r"jwt\.(?:sign|verify|encode|decode)|createHmac|JWT\.(?:en|de)code|hmac\.New"
_TAKES_KEY = r"hmac\.new|Fernet|SecretKeySpec|\.HMAC\d+|SignedString|cookieParser|hashpw|bcrypt\.hash\w*"
_STARTS_CLIENT = r"Client|Api|API|Bot|SDK|Sdk|\.(?:init|initialize|configure|connect)"
CALLS = [
    Phrase(r"(?i:, \w*pass(?:word|wd)? :?= )", r"""\(?["'][^"'\n]*["'],""" + _QUOTED),
    Phrase(rf"(?:{_TAKES_LOGIN})\(", _ARGUMENT + _QUOTED),
    Phrase(rf"(?:{_CONNECTS})\(", _ARGUMENT * 2 + _QUOTED),
    Phrase(rf"(?:{_SIGNS})\(", _ARGUMENT + _QUOTED, Shape.MIXED),
    Phrase(rf"(?:{_TAKES_KEY})\(", _QUOTED, Shape.MIXED),
    Phrase(rf"(?:{_STARTS_CLIENT})\(", r"""\\?["'](?P<value>[\w+/-]{20,}+=*)\\?["']""", Shape.LONG_RANDOM),
    Phrase(r"\b[Bb]earer ", r"(?P<value>[\w.~+/-]{12,}+=*)", Shape.RANDOM),
    Phrase(r"\bBasic ", r"(?P<value>[A-Za-z\d+/]{12,}+=*)", Shape.RANDOM),
]
