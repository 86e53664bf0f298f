"""Find the documents that hold nothing to keep: error pages, login walls and bare navigation.

Notices are written in a few hundred words. A sentence with any other word says something else, so
it is content, whatever it opens with and whatever its score.
"""

import re

import numpy as np

from ultrax_assets.refiners.line_model.lines import Floats, Lines, Mask

MAX_NOTICE_CHARS = 600  # A document with more content than this is never a dead end.
MAX_OTHER_CHARS = 40  # Kept lines beside the notice: room for a site's name.
MENU_BELOW = 0.1  # A line less likely than this to be content is plainly part of a menu.
MENU_LINES = 8  # So many of them make a page of navigation.

_CODE = r"(40[0134]|410|429|50[0234])"
# These are also titles of books and songs, so they count only where nothing else is kept.
_STATUS = (
    r"not found|forbidden|unauthori[sz]ed|access (is )?denied|bad (gateway|request)"
    r"|too many requests|nothing found|under (construction|maintenance)"
    r"|(forgot|lost) (your )?password"
)
_PAGE = r"(the|this|that) (requested )?(page|url|content|article|resource|site|website|account)"
_NOTICES = [
    rf"{_CODE}\W+(error\W+)?({_STATUS})|({_STATUS})\W+{_CODE}|error\W+{_CODE}|{_CODE} error",
    r"(page|file) not found|server error|service (temporarily )?unavailable|gateway time-?out",
    r"no results( were)? found|(login|sign[- ]in) required|account suspended|down for maintenance",
    r"seite (wurde )?nicht gefunden|zugriff verweigert|page (introuvable|non trouvée)",
    r"p[áa]gina (no encontrada|não encontrada|non trovata|niet gevonden)",
    rf"{_PAGE} (.{{0,50}} )?((could ?n.t|could not|can.t|cannot|was not|wasn.t) (be )?found"
    r"|(does not|doesn.t|no longer) exists?|is (no longer|not|temporarily un) ?available"
    r"|(has|have) been (re)?(moved|deleted|suspended))",
    rf"we (could ?n.t|could not|can.t|cannot) (seem to )?find ({_PAGE}|what you)",
    r"you (do not|don.t) have permission to (access|view)",
    r"(log|sign)(ged|ed)? ?in (or \w+( up)? )?to (continue|view|see|access|read)",
    rf"{_PAGE} is (only )?(available|restricted|reserved|for) .{{0,20}}(members|subscribers)",
    r"enable (javascript|js|cookies)|javascript is (disabled|required)",
    r"checking (your browser|if the site connection)|verify(ing)? (that )?you are (a )?human",
    r"this domain( name)? (is|may be) (for sale|parked)",
    r"the server (is temporarily unable|encountered an internal error)",
]
_NOTICE = f"(?i){'|'.join(_NOTICES)}"
_NOTICE_OR_STATUS = f"{_NOTICE}|{_STATUS}"

_VOCABULARY = """
a about above access accessing account action ad additionally address admin administrator again
allow already an and another any apache apologize app application are article assistance at
attention authorized automatic available back bad bar be been before believe below blocked blocker
box broken browser but button by can cannot capacity change changed check checking click cloudflare
code come complete completing configuration connection construction contact content continue
cookies correct correctly could couldn create credentials currently d deleted denied details
directory disable disabled do document does doesn domain don down downtime due e either email
enable enabled encountered entered error errordocument exist exists expired experience few file
find first following for forbidden forgot forgotten found free from gateway go had handle has have
having help here home homepage hosting http human id if in inconvenience incorrect information
instead internal is isn it its javascript js just keywords later like link links ll location log
logged login longer looking looks lost mail main maintenance make many may maybe member members
menu might minutes misconfiguration mistyped moment more moved must name navigation need needs new
nginx no not nothing now of on one only oops or order our out owner page parked password perhaps
permanently permission please port possible previous problems proceed proceeding process properly
provider ray re read reading redirect redirected refresh register registered reload remember
removed renamed request requested requests required reserved reset resource restricted results
return review run s sale search searching seconds secure security see seem seems server service
settings shortly sign signed site some something soon sorry spelling subscribe subscriber
subscribers support sure suspended t take temporarily that the then there this time timeout to too
try trying typed ubuntu unable unauthorised unauthorized unavailable under unfortunately up url use
user username using ve verify verifying view visit wait was wasn we web webmaster website went were
what while whoops will with wrong yet you your
angeforderte die diese existiert fehler gefunden gesuchte konnte leider nicht seite startseite
verweigert werden wurde zugriff zur zurück accueil cherchez demandée désolé erreur existe
introuvable l la n non pas que recherchez trouvée vous buscas encontrada gevonden lo não niet
pagina página sentimos trovata
"""
_WORDS = frozenset(_VOCABULARY.split())
# What varies between notices: addresses, codes, versions, and the site's name after a title.
_PARTICULARS = re.compile(
    rf"(https?:|\B)/\S+|\b\w+/\d[\d.]*|\b[\w@-]+(\.[\w-]+)*\.[a-z]{{2,}}\b"
    rf"|\b({_CODE}|80|443|[0-9a-f]{{12,}}|\d+ seconds)\b"
    r"|^\W*\d+[.)] |(?i:remember me)| [|\u2013\u2014-]( [A-Z][\w&']*){1,4}\s*$"
)

_FOOTER = (
    r"(?i)^\W*(skip to|powered by|(we|this (web)?site) uses? cookies)|©|^\W*copyright \W*\d{4}"
    r"|all rights reserved\W*$|^\W*\w+ ?\(\d+\)\s*$"
)
_SENTENCE = (
    r"\w\S*\s+(\p{Ll}\S*|\S+\s+\S+)[.!?…]['\"”»)]?(\s|$)"  # It ends as one does,
    r"|(\b\p{Ll}\S*\s.*){3}\b\p{Ll}|[。！？।؟]"  # noqa: RUF001  # or has four words in lower case.
)
_DATUM = r"\w.*\s.*\d|\d[^.)]*\s.*\w|\w: +\S"
_CELLS = r"\w.*( \| |\t).*\w"


def dead_ends(lines: Lines, content: Floats, kept: Mask) -> Mask:
    """For each line, whether its document is worthless. `kept` is what the network would keep."""
    small = lines.document_sum(lines.chars * kept) <= MAX_NOTICE_CHARS
    small &= lines.document_sum(lines.prose) <= 3 * MAX_NOTICE_CHARS
    menus = small & (lines.document_sum(content < MENU_BELOW) >= MENU_LINES)
    menus &= lines.document_sum(kept) == 0
    notice = _is_stock(lines, lines.matching(_NOTICE_OR_STATUS, small))
    suspect = menus | (lines.document_sum(notice) > 0)
    if not suspect.any():
        return suspect

    other = suspect & ~_is_stock(lines, suspect) & ~lines.matching(_FOOTER, suspect & ~kept)
    says_something = lines.matching(f"{_SENTENCE}|{_DATUM}", other)
    has_table = lines.document_sum(lines.matching(_CELLS, other, as_written=True)) >= 3
    room = MAX_OTHER_CHARS * (lines.document_sum(lines.matching(_NOTICE, notice)) > 0)
    worthless: Mask = suspect & (lines.document_sum(lines.chars * (other & kept)) <= room)
    worthless &= ~has_table & (lines.document_sum(says_something) == 0)
    return worthless


def _is_stock(lines: Lines, among: Mask) -> Mask:
    """The lines that have only a notice's words."""
    stock = among & (lines.chars <= MAX_NOTICE_CHARS)
    for index in np.flatnonzero(stock).tolist():
        general = _PARTICULARS.sub(" ", lines.text[index]).lower()
        stock[index] = _WORDS.issuperset(re.findall(r"\w+", general))
    return stock
