"""What work unattended runs leave alone: drops that are being copied, and repeated failures."""

import time

from corpusmill.engine.planner import Hold
from corpusmill.mill import Mill
from io_managers.records import Attempt, Node


def unattended(mill: Mill, retry: bool = True) -> Hold:
    """Failed work is tried again after a pause that doubles, up to `max_attempts` times."""
    settings, now = mill.settings.automation, time.time()

    def hold(node: Node, attempt: Attempt | None) -> str | None:
        drop = mill.drops.get(node.partition) if node.asset == "raw_documents" else None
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
