"""The settings of `fine_tuning`, apart from it so that reading them imports no torch."""

from pydantic import Field, PositiveInt

from resources.section import Section


class OptimizerSettings(Section):
    epochs: PositiveInt = Field(1, description="passes over the training set")
    learning_rate: float = Field(
        3e-5, gt=0, description="the peak, after 3% of the steps; a cosine leads to a tenth of it"
    )
    step_examples: PositiveInt = Field(32, description="examples in one optimizer step")
    batch_tokens: PositiveInt = Field(
        8192, description="padded tokens in one forward pass; sets the memory"
    )
    checkpoint_minutes: float = Field(10, ge=0, description="the time between two checkpoints")
