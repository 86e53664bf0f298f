"""Lines that blog and forum software prints word for word.

The network can doubt one that stands alone under prose, so a match of the whole line settles it.
"""

from ultrax_assets.refiners.line_model.lines import Lines, Mask

_STOCK = [
    r"(you must be logged in|please (log|sign) ?in) to (post|leave) (a comment|comments)",
    r"leave a (reply|comment)( cancel reply)?|post a comment|be the first to comment",
    r"comments are (closed|disabled)|(there are )?no comments yet",
    r"your email address will not be published(\. required fields are marked)?",
    r"notify me of (new|follow-up) (comments|posts) (by|via) email",
    r"save my name, email, and website in this browser for the next time i comment",
    r"this site uses akismet to reduce spam(\. learn how your comment data is processed)?",
    r"you can follow any responses to this entry through the rss 2\.0 feed",
    r"please enable javascript to view the comments powered by disqus",
    r"comments powered by disqus|(proudly )?powered by (wordpress|blogger|vbulletin)",
    r"newer post older post home|subscribe to: post comments \(atom\)",
    r"separate names with a comma|click to expand",
    r"share this( (article|story|post|page))?:|like this:|sharing is caring",
    r"(skip|jump) to (main )?(content|navigation)|your browser does not support the video tag",
    r"(story|article) continues below( this)? ad(vertisement)?",
    r"deine e-mail-adresse wird nicht veröffentlicht|schreibe einen kommentar|zum inhalt springen",
    r"laisser un commentaire|deja un comentario|lascia un commento|deixe um comentário",
]
_LINE = rf"(?i)^({'|'.join(_STOCK)})[ .!…*]*$"


def is_stock(lines: Lines) -> Mask:
    return lines.matching(_LINE)
