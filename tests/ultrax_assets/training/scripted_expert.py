"""An expert and a judge whose skill a test controls, and the pages that they work on."""

import json
import re

from scripted_endpoint import says

from ultrax_assets.steps import dataset_profile
from ultrax_assets.training import cleaning, judge, prompt_search
from ultrax_assets.training.judge import MARKS

NOISE = ("MENU", "ADVERT", "COOKIES")


def body(number):
    return (
        f"The river rose by {number} feet in the night, and by morning the old mill at the end of "
        "the lane stood in brown water.\nNobody in the village was hurt."
    )


def page(number, *noise):
    return "\n".join([*(f"{word} here" for word in noise), body(number)])


def marks(*given, comment=""):
    return json.dumps({"comment": comment, **dict(zip(MARKS, given, strict=True))})


def expert(*revisions):
    """It deletes the noise that its prompt names. Its judge takes off a point for each one left.

    Asked for a better prompt, it gives these revisions in turn, and then the last for ever.
    """
    rest = iter(revisions)

    def script(request):
        system, user = (message["content"] for message in request["messages"])
        if system == dataset_profile.INSTRUCTION:
            return says(f"{user.count('<document>')} reports of floods.")
        if system == prompt_search.REVISION:
            return says(next(rest, revisions[-1]))
        if system == judge.INSTRUCTION:
            cleaned = re.search("<cleaned>(.*)</cleaned>", user, re.DOTALL)[1]
            left = [word for word in NOISE if word in cleaned]
            given = [0 if word in left else 2 for word in NOISE]
            return says(marks(*given, 2, 2, comment=" ".join(left)))
        assert system.endswith(cleaning.REPLY_FORMAT)
        named = tuple(word for word in NOISE if word in system)
        kept = [line for line in user.split("\n") if not line.startswith(named)]
        return says("\n".join(kept).strip() or cleaning.WORTHLESS)

    return script
