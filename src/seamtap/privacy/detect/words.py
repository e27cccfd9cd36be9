"""Words that say something about a value."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Types, keywords and settings: what follows `password:` when it is not a password.
SYNTAX = word_set("""
    true false yes no on off none null nil undefined nan empty unset void never unknown any auto default inherit
    str string strings text bytes byte char varchar int integer long number float bool boolean object array list dict
    map buffer optional required enabled disabled enable disable always include omit same-origin ignore ignored skip
    new await async yield return typeof function lambda self this not if else var let const require import
    basic bearer digest ntlm negotiate oauth oauth2 jwt plain plaintext md5 sha1 sha256 sha512 bcrypt argon2 argon2id
    scrypt pbkdf2 scram-sha-256 base64 utf8 utf-8 hex ascii rsa ed25519 hs256 rs256 trust peer ident files compat
    hidden masked encrypted hashed set missing invalid incorrect wrong expired valid ok error failed failure success
    prompt ask stdin env read write readonly sufficient requisite substack n/a tbd value secretstr securestring
    deprecated changed updated reset found present provided configured correct accepted denied rejected
""")

# Stand-ins that documentation uses for a secret.
STAND_INS = word_set("""
    changeme changeit change changethis replace replaceme your yours yourpassword yourtoken yoursecret yourkey example
    examples placeholder dummy sample fake mock redacted removed todo fixme insert enter here foo bar baz foobar qux
    xxx yyy zzz xyz abc something whatever notreal
""")

# The name of the thing, given as its value.
LABELS = word_set("""
    password passwords passwd pass pwd pw passphrase secret secrets token tokens key keys apikey credential credentials
    auth authorization mypassword mypass mypasswd mysecret mytoken mykey username
""")

# A sentence has some of these; a passphrase hardly ever.
GLUE = word_set("""
    a an the is are was were be been to of for in on at by with from as or and not no if it its this that these your
    you must should can cannot may will has have does do when which please than then used use only but so we
""")

_COMMON = word_set("""
    admin administrator root user users guest test tests testing tester demo dev develop development prod production
    staging stage local localhost postgres postgresql mysql mariadb mongo mongodb redis rabbit rabbitmq elastic
    elasticsearch kibana grafana influxdb minio oracle mssql sqlite neo4j cassandra kafka keycloak vault consul docker
    ubuntu debian centos alpine linux windows vagrant ansible jenkins gitlab github travis nginx apache tomcat django
    flask rails laravel spring wordpress drupal node nodejs python java ruby php golang rust react airflow superset
    app application api web www server client service system manager master main database db data public private
    login logout account email mail name host port path file folder home temp tmp cache config settings setup install
    build debug info warning log logs access anonymous support operator monitor backup owner member staff super
    superuser hello world welcome open close start stop run get put post delete update create select table index query
    session cookie header body content message request response result status type class module package project source
    target input output first last next old current simple secure security strong weak short random custom common
    shared internal external global static dynamic standard general normal unit code script shell bash console proxy
    network cloud storage bucket queue worker job task event item model view page form field label title button image
    android keystore store release version other one two three good bad same different more less all some time date
    http https ftp ssh smtp ldap ssl tls json yaml xml html sql aws azure google nothing identifier keyword comment
    options args params payload context state sandbox example master slave primary replica reader writer cluster
""")
_EVERYDAY = SYNTAX | STAND_INS | LABELS | GLUE | _COMMON


def is_everyday_word(value: str) -> bool:
    """Whether the value is so common in code that it may be hidden only where its context gives it away."""
    return len(value) < 4 or value.lower() in _EVERYDAY
