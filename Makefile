PYTHON ?= python3
PYTHON312 ?= python3.12
BIN := .venv/bin
DATA ?= ../shared/data
INSTALLED := .venv/installed

.PHONY: install demo test test-browser test-daemon test-cluster bench bench-scale bench-quality

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/corpusmill run examples/drops --store demo-store

# OLMo-core's reader checks an export. It wants older packages than ours, so it lies apart.
.venv/olmo/installed: $(INSTALLED)
	$(BIN)/pip install --quiet --upgrade --target .venv/olmo --no-warn-conflicts \
		bettermap==1.3.1 cached-path==1.8.10 dataclass-extensions==0.5.0 importlib-resources==7.1.0
	$(BIN)/pip install --quiet --upgrade --target .venv/olmo --no-deps ai2-olmo-core==3.0.0
	touch $@

test: $(INSTALLED) .venv/olmo/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# Needs Chromium on PATH. On Debian: apt-get install chromium
test-browser: $(INSTALLED)
	$(BIN)/pytest tests/browser

test-daemon: $(INSTALLED)
	$(BIN)/pytest tests/daemon

# Needs Linux with unshare and ip, `weed` (conda-forge: seaweedfs) and `initdb` (Debian: postgresql).
# dagster-postgres pins Dagster's exact release, and would replace the one in constraints.txt.
# The tests have no network, so the models are fetched first.
test-cluster: $(INSTALLED)
	$(BIN)/pip install --constraint constraints.txt --editable '.[ray,s3]' psycopg2-binary
	$(BIN)/pip install --no-deps dagster-postgres==0.29.27
	$(BIN)/python tests/cluster/fetch_models.py
	tests/cluster/isolated $(BIN)/pytest tests/cluster

# datatrove and spaCy have a venv of their own, so that they cannot move our versions.
.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --requirement $<
	touch $@

# rs-trafilatura needs Python 3.12.
.venv-extractors/installed: benchmarks/extractors.txt
	$(PYTHON312) -m venv .venv-extractors
	.venv-extractors/bin/pip install --requirement $<
	touch $@

# model2vec needs an older transformers. With ours, it distils noise.
.venv-model2vec/installed: benchmarks/model2vec.txt
	$(PYTHON) -m venv .venv-model2vec
	.venv-model2vec/bin/pip install --requirement $<
	touch $@

# Each stage beside its peer: the table in docs/performance.md.
bench: $(INSTALLED) .venv-peers/installed .venv-extractors/installed .venv-model2vec/installed
	$(BIN)/python benchmarks/whole_job.py $(DATA) cleaning whole fastest_glue small_work
	$(BIN)/python benchmarks/interfaces.py $(DATA)
	$(BIN)/python benchmarks/curation.py $(DATA) speed
	$(BIN)/python benchmarks/masking.py $(DATA) speed
	$(BIN)/python benchmarks/refinement.py $(DATA) speed
	$(BIN)/python benchmarks/embedding.py $(DATA)
	$(BIN)/python benchmarks/codebook.py $(DATA) encode fit

bench-scale: $(INSTALLED)
	$(BIN)/python benchmarks/whole_job.py $(DATA) scaling books
	$(BIN)/python benchmarks/curation.py $(DATA) fifty_million whole_run
	$(BIN)/python benchmarks/buckets.py $(DATA)
	$(BIN)/python benchmarks/codebook.py $(DATA) large_fit

bench-quality: $(INSTALLED) .venv-peers/installed .venv-extractors/installed
	$(BIN)/python benchmarks/codebook.py $(DATA) buckets competition
	$(BIN)/python benchmarks/refinement.py $(DATA) extraction strictness harm
	$(BIN)/python benchmarks/programs.py $(DATA)/pairs
	$(BIN)/python benchmarks/masking.py $(DATA) planted_values addresses_left
	$(BIN)/python benchmarks/labels.py $(DATA)
	$(BIN)/python benchmarks/curation.py $(DATA) near_duplicates decontamination
	$(BIN)/python benchmarks/mixtures.py $(DATA)
