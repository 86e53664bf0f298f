"""The search for a cleaning prompt: clean a batch, judge it, and have the expert revise the prompt.

The paper adopts every revision. Here one must score no worse than the current prompt, both on
validation windows and on the latest failures, so the prompt cannot drift downhill.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice
from statistics import fmean
from typing import NamedTuple

from resources.models.chat import chat
from resources.progress import log
from ultrax_assets.training.cleaning import clean
from ultrax_assets.training.judge import MARKS, Verdict, judge, side_by_side
from ultrax_assets.training.paid_model import PaidModel, answer
from ultrax_assets.training.settings import SearchSettings

PASS_SCORE = 9
REPLAYED = 10
FAILURES_SHOWN = 2
ADOPTED = "adopted"

REVISION = (
    "You improve a prompt with which a model cleans text for a training set. You get the prompt, "
    "a profile of the data set, what a judge said of its failures, and the worst of them. Write "
    "a better prompt. Keep what works, and add or sharpen general rules that would have prevented "
    "these failures. Do not quote whole documents, and say nothing on the form of the answer. "
    "Answer with the new prompt alone, in at most 600 words."
)


class Round(NamedTuple):
    """A row of `prompt_rounds`. `prompt` is the revision, if the round made one."""

    round: int
    decision: str
    batch_score: float | None = None
    critique: Sequence[str] = ()
    prompt: str | None = None
    validation_score: float | None = None
    replay_score: float | None = None


class Graded(NamedTuple):
    raw: str
    clean: str
    verdict: Verdict


@dataclass
class Search:
    expert: PaidModel
    judge: PaidModel
    settings: SearchSettings
    profile: str
    prompt: str
    rounds: list[Round] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def run(self, windows: Sequence[str], validation: Sequence[str]) -> str:
        """Improves `prompt` on batches of `windows`, and says why it stopped."""
        settings, stream = self.settings, cycle(windows)
        # A round cleans and judges its batch, the validation windows, and the replay twice.
        round_calls = 2 * (settings.batch + len(validation) + 2 * REPLAYED) + 1
        best = self.score(self.prompt, validation)
        self.rounds.append(Round(0, "the first prompt", prompt=self.prompt, validation_score=best))
        if best is None:
            return "no validation score"
        last_gain = 0
        for number in range(1, settings.rounds + 1):
            if len(self.expert.used) + len(self.judge.used) + round_calls > settings.calls:
                return "its calls are spent"
            result = self._round(number, [*islice(stream, settings.batch)], validation, best)
            self.rounds.append(result)
            log.info("Prompt search, round %d: %s", number, result.decision)
            if result.decision == ADOPTED and (score := result.validation_score or 0) > best:
                best, last_gain = score, number
            if number - last_gain >= settings.patience:
                return "converged"
        return "its rounds are spent"

    def score(self, prompt: str, windows: Sequence[str]) -> float | None:
        return _mean(self._grade(prompt, windows))

    def _grade(self, prompt: str, windows: Sequence[str]) -> list[Graded]:
        """A faulty answer scores 0. A window whose marks cannot be read is left out."""
        rewrites = list(zip(windows, clean(self.expert, prompt, windows), strict=True))
        verdicts = iter(judge(self.judge, [(raw, r.text) for raw, r in rewrites if not r.fault]))
        return [
            Graded(raw, text, verdict)
            for raw, (text, fault) in rewrites
            if (verdict := Verdict((0,) * len(MARKS), fault) if fault else next(verdicts))
        ]

    def _round(
        self, number: int, batch: list[str], validation: Sequence[str], best: float
    ) -> Round:
        graded = self._grade(self.prompt, batch)
        failed = sorted(
            (one for one in graded if one.verdict.score < PASS_SCORE),
            key=lambda one: one.verdict.score,
        )
        record = partial(
            Round, number, batch_score=_mean(graded), critique=[str(one.verdict) for one in failed]
        )
        if not failed:
            return record("no failure to learn from")
        self.failures = [*dict.fromkeys([*(one.raw for one in failed), *self.failures])][:REPLAYED]
        if not (revised := self._revise(failed)):
            return record("refused: the revision is empty, cut off or unchanged")
        score = self.score(revised, validation)
        record = partial(record, prompt=revised, validation_score=score)
        if score is None or score < best:
            return record("refused: worse on the validation windows")
        replay = self.score(revised, self.failures)
        if replay is None or replay < (self.score(self.prompt, self.failures) or 0):
            return record("refused: worse on earlier failures", replay_score=replay)
        self.prompt = revised
        return record(ADOPTED, replay_score=replay)

    def _revise(self, failed: Sequence[Graded]) -> str | None:
        parts = [f"<prompt>\n{self.prompt}\n</prompt>", f"<profile>\n{self.profile}\n</profile>"]
        for place, (raw, cleaned, verdict) in enumerate(failed):
            texts = f"\n{side_by_side(raw, cleaned[: len(raw)])}" if place < FAILURES_SHOWN else ""
            parts.append(f"<failure>\n{verdict}{texts}\n</failure>")
        (reply,) = self.expert.ask([chat(REVISION, "\n".join(parts))])
        revised = answer(reply).strip().removeprefix("<prompt>").removesuffix("</prompt>").strip()
        return revised if reply.finish_reason == "stop" and revised != self.prompt else None


def _mean(graded: Sequence[Graded]) -> float | None:
    return fmean(one.verdict.score for one in graded) if graded else None
