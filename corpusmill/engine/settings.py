"""All settings. Each table's model lives beside the code that it configures."""

from typing import Annotated

from pydantic import Field, PositiveInt, StringConstraints

from hermes_assets.encoder.settings import EncoderSettings
from hermes_assets.proxy.settings import ProxySettings
from hermes_assets.quality.settings import QualitySettings
from hermes_assets.sampler.candidates import SetAsideSettings
from hermes_assets.sampler.settings import MixtureSettings
from hermes_assets.steps.codebook import CodebookSettings
from resources.compute.pieces import ComputeSettings
from resources.section import Section
from ultrax_assets.steps.op_programs import RefinerSettings
from ultrax_assets.steps.raw_documents import ReadSettings
from ultrax_assets.training.settings import TrainingSettings

MixtureName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]

PATHS = (
    "drops",
    "tokenizer",
    "encoder.model",
    "quality.model",
    "set_aside.exclude",
    "mixtures.*.outer",
    "refiner.model",
    "*.transformers.model",
    "*.prompt_file",
    "training.pairs",
    "training.base_model",
)
"""Settings that may name a file or a folder. They are saved as absolute paths."""


class AutomationSettings(Section):
    schedule: str | None = Field(
        None, description='cron, in UTC, for a run with exports, such as "0 3 * * *"'
    )
    auto_export: bool = Field(False, description="whether the sensor writes exports too")
    settle_seconds: float = Field(
        60, ge=0, description="a drop without _SUCCESS waits until it is unchanged for this long"
    )
    max_attempts: PositiveInt = Field(3, description="unattended tries of work that keeps failing")


class Settings(Section):
    drops: str | None = Field(
        None, description="a file, or a folder with a subfolder for each drop; local or a URL"
    )
    tokenizer: str = Field(
        "openai-community/gpt2", description="the trainer's; budgets count its tokens"
    )
    input: ReadSettings = ReadSettings()
    refiner: RefinerSettings = RefinerSettings()
    encoder: EncoderSettings = EncoderSettings()
    quality: QualitySettings = QualitySettings()
    codebook: CodebookSettings = CodebookSettings()
    proxy: ProxySettings = ProxySettings()
    compute: ComputeSettings = ComputeSettings()
    automation: AutomationSettings = AutomationSettings()
    set_aside: SetAsideSettings = SetAsideSettings()
    training: TrainingSettings = TrainingSettings()
    mixtures: dict[MixtureName, MixtureSettings] = Field({"default": MixtureSettings()})
