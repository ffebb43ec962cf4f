"""The round page's language files, and how a language is chosen."""

import json
import re
from importlib.resources import files
from typing import get_args

import pytest

from blackjack.reports.explain.language import Language, language_codes, language_for, words_of
from blackjack_contracts import fields
from blackjack_contracts.commands import COMMAND_MODELS, PlayerCommand
from tests.reports.reporting import audit
from tests.support.forger import golden_lines

ENGLISH = words_of("en")
ANNAS_ROUND = ("round", golden_lines("roma"), "--round", 1, "--player", "anna")


def placeholders(words):
    """A form for exactly one may leave out its count."""
    return {
        key: set(re.findall(r"\{(\w+)\}", text)) | ({"count"} if key.endswith(".one") else set())
        for key, text in words.items()
    }


@pytest.mark.parametrize("code", language_codes())
def test_every_language_has_the_keys_and_placeholders_of_english(code):
    words = words_of(code)
    assert placeholders(words) == placeholders(ENGLISH)
    assert [
        text for text in words.values() if re.search("[{}]", re.sub(r"\{\w+\}", "", text))
    ] == []


def codes_in(section):
    return {key.removeprefix(f"{section}.") for key in ENGLISH if key.startswith(f"{section}.")}


@pytest.mark.parametrize(
    ("section", "codes", "difference"),
    [
        ("move", fields.Move, {"unknown"}),
        ("fault.move", fields.Move, {"unknown"}),
        ("told.option", fields.Move, set()),
        ("mover", fields.Mover, {"silent_chart", "unknown"}),
        ("by", fields.Mover, {"shoe", "operator", "house"}),
        ("outcome", fields.Outcome, set()),
        ("wager", fields.WagerKind, set()),
        ("header.mode", fields.Mode, set()),
        ("header.end", fields.RoundEnd, {"open"}),
        ("told.window", fields.WindowKind, set()),
        ("told.expired", fields.WindowKind, {"plain", "chart"}),
        ("reason", fields.Reason, {"table_open"}),  # Only an operator is given that reason.
    ],
)
def test_every_code_of_the_contract_has_its_words(section, codes, difference):
    assert codes_in(section) ^ set(get_args(codes)) == difference


def test_every_command_of_a_player_has_its_name():
    kinds = {kind for kind, model in COMMAND_MODELS.items() if issubclass(model, PlayerCommand)}
    assert codes_in("ask") == kinds


def test_every_key_that_the_code_names_is_in_the_files():
    sources = [
        *files("blackjack.reports.explain").iterdir(),
        files("blackjack.api") / "evidence.py",
    ]
    code = "".join(each.read_text(encoding="utf-8") for each in sources if each.is_file())
    sections = "|".join({key.partition(".")[0] for key in ENGLISH})
    named = set(re.findall(rf"""["']((?:{sections})\.[\w.]+)["']""", code))
    named |= {f"fault.{name}" for name in re.findall(r'#fault\("(\w+)"', code)}
    unknown = {key for key in named if key not in ENGLISH and not codes_in(key)}
    assert (unknown, len(named) > 150) == ({"page.css", "page.html"}, True)


@pytest.mark.parametrize(
    ("tag", "code", "locale"),
    [
        (None, "en", "en"),
        ("", "en", "en"),
        ("it", "it", "it"),
        ("IT_it", "it", "it-IT"),
        ("it-Latn-CH-x-casino", "it", "it-CH"),
        ("it-1", "it", "it"),  # A browser would throw at this tag.
        ("qq-419", "en", "qq-419"),
        ("italian", "en", "en"),
        ("../it", "en", "en"),
        ("</script>", "en", "en"),
    ],
)
def test_a_tag_gives_a_language_and_a_locale(tag, code, locale):
    assert language_for(tag) == Language(code, locale)


def test_audit_round_writes_its_page_in_the_language_and_reports_in_english():
    done = audit(*ANNAS_ROUND, "--language", "it-IT", "--html")
    assert (done.exit_code, '<html lang="it">' in done.stdout) == (0, True)
    assert done.stderr == ENGLISH["audit.verified"] + "\n"
    assert json.dumps(ENGLISH["standing.found"]) not in done.stdout


def test_audit_round_says_when_it_cannot_use_the_language():
    done = audit(*ANNAS_ROUND, "--language", "qq", "--html")
    assert (done.exit_code, '<html lang="en">' in done.stdout) == (0, True)
    assert "the page is in English. Its languages are: en, " in done.stderr
    done = audit(*ANNAS_ROUND, "--language", "it")
    assert (done.exit_code, "needs --html" in done.stderr) == (2, True)
