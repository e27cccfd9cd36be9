"""A known value, as other programs print it."""

from tests.agents import Chat

from .planted import letters


def sent(tap, upstream, text):
    Chat().ask(tap, text)
    return upstream.seen[-1].json["messages"][-1]["content"]


def test_a_secret_in_the_columns_of_od(tap, upstream):
    secret = f"Q7{letters(30)}"
    sent(tap, upstream, f"API_TOKEN={secret}")
    rows = [f"{at:07o}   {'   '.join(secret[at : at + 16])}" for at in (0, 16)]
    seen = sent(tap, upstream, "\n".join(rows)).replace(" ", "")
    assert secret[4:12] not in seen and secret[20:28] not in seen


def test_a_password_with_a_quote_in_csv_and_in_a_templates_html(tap, upstream):
    sent(tap, upstream, "DB_PASSWORD='зимний\"сад&9'")
    for text in ('ann,"зимний""сад&9"', "<td>зимний&#34;сад&amp;9</td>"):
        assert "зимний" not in sent(tap, upstream, text)
