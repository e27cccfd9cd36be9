from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.prompt.cache import PartCache
from seamtap.wire.prompt.prompt import Part

FORMAT, SYSTEM = FORMATS["anthropic"], Part("system", b'"shared"')


def computed_for(cache, conversation, length, format=FORMAT):
    parts, computed = [SYSTEM, *(Part("messages", b"[%d, %d]" % (conversation, n), True) for n in range(length))], []
    values = cache.of(format, parts, lambda part: computed.append(part) or part.raw)
    assert values == [part.raw for part in parts]
    return len(computed)


def test_long_conversations_that_take_turns_compute_only_their_new_parts():
    cache = PartCache()
    for conversation in range(30):
        computed_for(cache, conversation, 600)
    for length in (602, 604):
        assert [computed_for(cache, conversation, length) for conversation in range(30)] == [2] * 30


def test_a_new_conversation_shares_the_system_prompt_but_another_format_does_not():
    cache = PartCache()
    assert [computed_for(cache, conversation, 10) for conversation in range(2)] == [11, 10]
    assert computed_for(cache, 0, 10, FORMATS["openai-chat"]) == 11


def test_conversations_that_have_ended_are_dropped():
    cache = PartCache()
    for conversation in range(100):
        computed_for(cache, conversation, 20)
    assert computed_for(cache, 0, 20) >= 20


def test_a_request_and_its_changed_form_do_not_push_each_other_out():
    cache, computed = PartCache(), []
    for length in range(900, 940):
        own = [Part("messages", b"%d" % n, True) for n in range(length)]
        for parts in (own, [part.holding(-n) if n % 3 else part for n, part in enumerate(own)]):
            cache.of(FORMAT, parts, lambda part: computed.append(part.raw) or True)
    assert len(computed) == len(set(computed))
