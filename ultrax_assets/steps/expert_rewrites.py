"""expert_rewrites: the seed sample as the expert cleans it, with each source's own prompt."""

from collections import Counter
from functools import partial
from itertools import islice

from io_managers.records import Node, Output, Version
from resources.compute.pieces import Compute
from resources.progress import track
from resources.steps.shards import Step
from ultrax_assets.construction.tables import write_rows
from ultrax_assets.training.cleaning import clean
from ultrax_assets.training.paid_model import Teacher, identity, usage
from ultrax_assets.training.settings import ExpertSettings


def step(settings: ExpertSettings) -> Step:
    recipe = {"code": 1, "expert": identity(settings)}
    return Step(recipe, partial(_build, settings), uses=("expert_prompt",))


def _build(settings: ExpertSettings, compute: Compute, node: Node, inputs: list[Version]) -> Output:
    store, expert = compute.store, Teacher(settings, compute.store)
    sample = store.table(inputs[0], "seed_sample")
    rows = []
    with track(str(node), int(sample["windows"].list.len().sum()), "windows"):
        for source, prompt, *_ in store.table(inputs[0], "expert_prompts").rows():
            documents = sample.filter(source=source).rows()
            rewrites = iter(clean(expert, prompt, [w for *_, own in documents for w in own]))
            for *document, windows in documents:
                own = list(islice(rewrites, len(windows)))
                text = "\n".join(rewrite.text for rewrite in own if rewrite.text)
                fault = next((rewrite.fault for rewrite in own if rewrite.fault), None)
                rows.append((*document, "\n".join(windows), text, fault))
    faults = Counter(f"documents left out: {fault}" for *_, fault in rows if fault)
    return Output(tables=write_rows(store, rewrites=rows), counts=usage(expert) | faults)
