"""What work unattended runs leave alone: drops that are being copied, and repeated failures."""

import time

from corpusmill.engine.graph import ASSETS
from corpusmill.engine.planner import Hold
from corpusmill.engine.settings import AUTOMATION
from io_managers.records import Attempt, Node
from resources.steps.context import Context


def unattended(context: Context, retry: bool = True) -> Hold:
    """Failed work is tried again after a pause that doubles, up to `max_attempts` times."""
    settings, now = context[AUTOMATION], time.time()

    def hold(node: Node, attempt: Attempt | None) -> str | None:
        drop = None if ASSETS[node.asset].deps else context.drops.get(node.partition)
        if drop and not drop.is_settled(now, settings.settle_seconds):
            return "still being copied"
        if attempt and attempt.number >= settings.max_attempts:
            return f"gave up after {attempt.number} attempts: {attempt.error or 'it was killed'}"
        if attempt and attempt.error:
            pause = settings.settle_seconds * 2 ** (attempt.number - 1)
            if not retry or now < attempt.at + pause:
                return f"failed: {attempt.error}"
        return None

    return hold
