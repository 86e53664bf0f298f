"""Only pages that say nothing are removed whole. All pages are model-written."""

# ruff: noqa: RUF001

import numpy as np
import pytest

from ultrax_assets import refine
from ultrax_assets.refiners.line_model.dead_ends import dead_ends
from ultrax_assets.refiners.line_model.lines import split_lines

HEADER = "Skip to content\nMenu\nHome\nNews\nSport\nWeather\nAbout us\nContact\nLog in\nSearch\n"
FOOTER = (
    "Share this:\nFacebook\nTwitter\nRelated posts\nLeave a Reply\nPrivacy Policy\nTerms of Use\n"
    "© 2024 The Estuary Post. All rights reserved.\n"
)


def is_dead_end(text, score):
    """The page's own lines get `score`. Its header and footer get 0."""
    lines = split_lines([text])
    around = (HEADER + FOOTER).splitlines()
    content = np.array([0 if line in around else score for line in lines.text], np.float32)
    return dead_ends(lines, content, content >= 0.5).any()


NOTICES = [
    "404 Not Found\nnginx",
    "403 Forbidden\nnginx/1.18.0 (Ubuntu)",
    "Forbidden\nYou don't have permission to access this resource.",
    "Not Found\nThe requested URL /old/a.html was not found on this server.\n"
    "Apache/2.4.41 (Ubuntu) Server at example.org Port 80",
    "Not Found\nAdditionally, a 404 Not Found error was encountered while trying to use an "
    "ErrorDocument to handle the request.",
    "Oops! That page can’t be found.\nMaybe try a search?",
    "Oops! That page can’t be found.\nIt looks like nothing was found at this location. "
    "Maybe try one of the links below or a search?",
    "Page not found | The Estuary Post",
    "Error 404\nSorry, we couldn't find the page you were looking for.\nGo back to the home page",
    "The page you are looking for might have been removed, had its name changed, or is "
    "temporarily unavailable.",
    "404\nThis page doesn't exist.",
    "Members only\nPlease log in to continue.\nEmail\nPassword\nForgot your password?",
    "You must be logged in to view this page.\nDon't have an account? Sign up",
    "Sign in to continue\nUsername\nPassword\nRemember me",
    "This content is for subscribers only. Please log in or subscribe.",
    "You need to enable JavaScript to run this app.",
    "JavaScript is disabled in your browser. Please enable it to continue.",
    "Just a moment...\nEnable JavaScript and cookies to continue",
    "Checking your browser before accessing example.org.\nThis process is automatic. Your browser "
    "will redirect to your requested content shortly.\nRay ID: 7d1f3a9c8b2e4f60",
    "Please verify you are a human",
    "503 Service Unavailable\nThe server is temporarily unable to service your request due to "
    "maintenance downtime or capacity problems. Please try again later.",
    "502 Bad Gateway\ncloudflare",
    "This account has been suspended.\nContact your hosting provider for more information.",
    "This domain may be for sale.",
    "Seite nicht gefunden",
    "Page introuvable\nLa page que vous cherchez n'existe pas.",
]


@pytest.mark.parametrize("text", NOTICES)
@pytest.mark.parametrize("score", [0, 1])
def test_a_notice_is_a_dead_end_in_any_layout(text, score):
    assert is_dead_end(text, score)
    assert is_dead_end(f"{HEADER}{text}\n{FOOTER}", score)
    assert is_dead_end("".join(f"  - {line} \r\n\r\n" for line in text.splitlines()), score)


CONTENT = [
    "Please enable JavaScript in your browser settings, then reload the page.\n"
    "That fixed the problem for me on two different laptops.",
    "The article was not found until 1952, when a clerk opened a trunk in the cellar.",
    "The account has been suspended since March, the bank said on Tuesday.",
    "The account has been suspended. Its owner has appealed.",
    "The site has been moved twice because of floods.",
    "The page was not found in the first edition.",
    "The website is no longer available in China.",
    "This article has been removed at the request of the author's family.",
    "The resource is not available to children under five.",
    "Access denied. Those were the words on the gate.",
    "Access denied - how wheelchair users are kept off trains",
    "Forbidden!\nShe read the sign and climbed the fence anyway.",
    "Not found. Police ended the search on Sunday.",
    "404 Not Found\nThe server has nothing at that address, usually after a rename.",
    "404 Not Found\nI get this on my home page. Any ideas?",
    "502 Bad Gateway\nTry restarting php-fpm.",
    "502 Bad Gateway\nsame here since the last update",
    "Internal Server Error\nPlease help, my shop is down!",
    "Too many requests. That is what nurses say about night shifts.",
    "You don't have permission to view the will until probate is granted.",
    "You must sign in to see a patient on the ward.",
    "We couldn't find the page in the diary where she names him.",
    "Checking your browser history is the first thing an examiner does.",
    "Verify you are human, the machine told the old poet.",
    "Forgot your password?\nHold the reset button for ten seconds.",
    "This domain is for sale, the broker said, for nine million dollars.",
    "Under construction\nTower A: 42 floors\nTower B: 37 floors",
    "Forbidden\nDirector: Frank Capra\nYear: 1932",
    "Seite nicht gefunden\nDas lag bei mir am Router.",
    "The museum is closed on Mondays.",
    "Thanks, it works.",
    "Weight | 4 kg\nHeight | 30 cm",
    "France | Paris\nSpain | Madrid\nItaly | Rome",
    "Boiling point: 78 °C",
    "本館は月曜日が休館日です。",
]


@pytest.mark.parametrize("text", CONTENT)
@pytest.mark.parametrize("score", [0, 1])
def test_a_sentence_or_a_row_of_data_saves_its_page_whatever_its_score(text, score):
    assert not is_dead_end(text, score)
    assert not is_dead_end(f"{HEADER}{text}\n{FOOTER}", score)


@pytest.mark.parametrize("text", ["Forbidden\nfruit\nfalls", "Not Found\nA novel\nAnn Lee"])
def test_a_title_that_is_also_a_status_is_not_enough(text):
    assert not is_dead_end(text, 1)


@pytest.mark.parametrize(
    "text",
    [
        "404 Not Found\nnginx",
        "Forbidden\nYou don't have permission to access this resource.",
        f"{HEADER}Oops! That page can’t be found.\nMaybe try a search?\n{FOOTER}",
        "Members only\nPlease log in to continue.\nEmail\nPassword\nForgot your password?",
        "You need to enable JavaScript to run this app.",
        "Seite nicht gefunden",
        HEADER + FOOTER,
    ],
)
def test_a_page_without_content_is_removed_whole(text):
    assert refine([text])[0].program == "remove_all()"


def test_an_article_behind_a_login_prompt_keeps_what_it_shows():
    body = (
        "The old swing bridge reopened on Monday after eleven months of repairs, and the first "
        "lorry crossed it a little after six in the morning while a small crowd watched.\n"
    )
    assert body in refine([f"{body}Please log in to continue reading.\n"])[0].text
