"""Downloads the default models, for tests that then have no network."""

from corpusmill.engine.settings import Settings
from hermes_assets.encoder.transformer import MARKER
from resources.models.hub import SMALL_FILES, resolve
from resources.models.token_counts import TOKENIZER_FILE

resolve(Settings().encoder.model, MARKER).folder()
resolve(Settings().tokenizer, TOKENIZER_FILE).folder(SMALL_FILES)
