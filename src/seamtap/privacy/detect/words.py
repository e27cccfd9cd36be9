"""Words that say something about a value."""

from pathlib import Path


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def inflected(word: str) -> tuple[str, ...]:
    return word, f"{word}s", f"{word.removesuffix('e')}ed", f"{word.removesuffix('e')}ing"


# Types, keywords, settings and translations: what follows `password:` when it is not a password.
SYNTAX = word_set("""
    true false yes no on off none null nil undefined nan empty unset void never unknown any auto default inherit
    str string strings text bytes byte char varchar int integer long number float bool boolean object array list dict
    map buffer optional required enabled disabled enable disable always include omit same-origin ignore ignored skip
    new await async yield return typeof function lambda self this not if else var let const require import
    basic bearer digest ntlm negotiate oauth oauth2 jwt plain plaintext md5 sha1 sha256 sha512 bcrypt argon2 argon2id
    scrypt pbkdf2 scram-sha-256 base64 utf8 utf-8 latin1 binary hex ascii rsa ed25519 hs256 rs256
    trust peer ident files compat
    hidden masked encrypted hashed set missing invalid incorrect wrong expired valid ok error failed failure success
    prompt ask stdin env read write readonly sufficient requisite substack n/a tbd value secretstr securestring
    deprecated changed updated reset found present provided configured correct accepted denied rejected
    contraseña contrasenya palavra-passe parola parolă parole parool parol passord kodeord adgangskode lösenord salasana
    heslo hasło geslo lozinka jelszó şifre slaptažodis пароль парола лозинка κωδικός סיסמה 密码 密碼 パスワード 비밀번호
""")

# Stand-ins that documentation uses for a secret.
STAND_INS = word_set("""
    changeme changeit change changethis replace replaceme your yours yourpassword yourtoken yoursecret yourkey example
    examples placeholder dummy sample fake mock redacted removed todo fixme insert enter here foo bar baz foobar qux
    xxx yyy zzz xyz abc something whatever notreal blah doesnotexist
""")

# The name of the thing, given as its value.
LABELS = word_set("""
    password passwords passwd pass pwd pw passphrase secret secrets token tokens key keys apikey credential credentials
    auth authorization mypassword mypass mypasswd mysecret mytoken mykey username passwort kennwort senha wachtwoord
""")

# A sentence has some of these; a passphrase hardly ever.
GLUE = word_set("""
    a an the is are was were be been to of for in on at by with from as or and not no if it its this that these your
    you must should can cannot may will has have does do when which please than then used use only but so we
""")

# What people leave as the password of a service, beside the words that benchmarks/detection/everyday_words.py lists.
DEFAULTS = word_set("""
    admin administrator root guest tester demo develop prod staging localhost postgres postgresql mysql mariadb mongo
    mongodb redis rabbit rabbitmq elastic elasticsearch kibana grafana influxdb minio oracle mssql sqlite neo4j
    cassandra kafka keycloak vault consul docker ubuntu debian centos alpine vagrant ansible jenkins gitlab travis nginx
    tomcat django flask rails laravel spring wordpress drupal golang airflow superset superuser android keystore replica
    1234 12345 123456 1234567 12345678 123456789 1234567890 0000 000000 1111 111111
""")
_COMMON = word_set(Path(__file__).with_name("everyday.txt").read_text(encoding="utf-8"))
EVERYDAY = SYNTAX | STAND_INS | LABELS | GLUE | DEFAULTS | {form for word in _COMMON for form in inflected(word)}


def is_everyday_word(value: str) -> bool:
    """Whether the value is so common in code that it may be hidden only where its context gives it away."""
    return len(value) < 4 or value.lower() in EVERYDAY
