"""Find the documents that hold nothing to keep: error pages, login walls and bare navigation."""

from ultrax_assets.refiners.line_model.guards import SURE_BELOW, WHOLE_PAGE_LINES
from ultrax_assets.refiners.line_model.lines import Floats, Lines, Mask

MAX_NOTICE_CHARS = 600  # A document with more content than this is never a dead end.
MAX_OTHER_CHARS = 80  # Content beside the notice: room for a site's name and motto.

_STATUS = (
    r"(page |file )?not found|forbidden|unauthori[sz]ed|access (is )?denied|bad (gateway|request)"
    r"|(internal )?server error|service (temporarily )?unavailable|gateway time-?out"
    r"|too many requests|nothing found|no results( were)? found|(login|sign[- ]in) required"
    r"|account suspended|(site )?(under|down for) (construction|maintenance)"
    r"|seite nicht gefunden|zugriff verweigert|page (introuvable|non trouvée)"
    r"|p[áa]gina (no encontrada|não encontrada|non trovata|niet gevonden)"
)
_CODE = r"((http )?error:? )?(40[0134]|410|429|50[0234])( error)?"
_PAGE = r"(the|this|that) (requested )?(page|url|content|article|resource|site|website|account)"
_NOTICES = [
    rf"({_CODE}\W{{1,4}})?({_STATUS})( \(?{_CODE}\)?)?([.!]|\s*$| [|–-] )",  # noqa: RUF001
    r"error:? (40[0134]|50[0234])\W*$",
    rf"{_PAGE} (.{{0,50}} )?((could ?n.t|could not|can.t|cannot|was not|wasn.t) (be )?found"
    r"|(does not|doesn.t|no longer) exists?|is (no longer|not|temporarily un) ?available"
    r"|(has|have) been (re)?(moved|deleted|suspended))",
    rf"we (could ?n.t|could not|can.t|cannot) (seem to )?find ({_PAGE}|what you)",
    r"you (do not|don.t) have permission to (access|view)",
    r"(please|you (must|need to|have to)( be)?) (log|sign)(ged|ed)? ?in (or \w+( up)? )?to"
    r" (continue|view|see|access|read)",
    r"(log|sign) ?in (or \w+( up)? )?to (continue|(view|see|access|read) th)",
    rf"{_PAGE} is (only )?(available|restricted|reserved|for) .{{0,20}}(members|subscribers)",
    r"(please|you need to) enable (javascript|js|cookies)",
    r"checking (your browser|if the site connection)",
    r"(please )?verify(ing)? (that )?you are (a )?human",
    r"(forgot|lost) (your )?password\?$",
    r"this domain( name)? (is|may be) (for sale|parked)",
    r"the server (is temporarily unable|encountered an internal error)",
]
_NOTICE = rf"(?i)^((oops|whoops|(we.re |we are )?sorry)\W+(but )?)?({'|'.join(_NOTICES)})"
# What such pages go on to say.
_ADVICE = (
    r"(?i)^(please|sorry|oops|try|go (back|to)|return to|check the|maybe|perhaps)\b"
    r"|home ?page|try again|(this|the) (web)?site|your (browser|request|account)|\bweb ?master"
    r"|(an|no) account|you (are|were|.re) looking for|search (box|bar)|server at|ray id"
    r"|^(user ?name|e-?mail|password|remember me|(log|sign) ?(in|up))\W*$"
)


def dead_ends(lines: Lines, content: Floats, kept: Mask) -> Mask:
    """For each line, whether its document is worthless. `kept` is what the network would keep."""
    small = lines.document_sum(lines.chars * kept) <= MAX_NOTICE_CHARS
    small &= lines.document_sum(lines.prose) <= 3 * MAX_NOTICE_CHARS
    notice = lines.matching(_NOTICE, small & (lines.chars <= 200))
    noticed = lines.document_sum(notice) > 0
    other = kept & ~notice & ~lines.matching(_ADVICE, noticed)
    only_notice = noticed & (lines.document_sum(lines.chars * other) <= MAX_OTHER_CHARS)

    evidence = lines.document_sum(content < SURE_BELOW)
    only_navigation = small & (evidence >= WHOLE_PAGE_LINES) & (lines.document_sum(kept) == 0)
    worthless: Mask = only_notice | only_navigation
    return worthless
