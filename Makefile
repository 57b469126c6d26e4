# Every target sets up what it needs: uv, the Python of .python-version, and the packages.
UV := $(or $(shell command -v uv),.uv/bin/uv)
BIN := .venv/bin
READY := .venv/.installed
RESULTS ?= results
PARTS ?= features readers training commands monitor

ifneq ($(wildcard ../shared/data),)
export FAULTSHIFT_DATA ?= $(abspath ../shared/data)
endif

.PHONY: install demo demo-monitor test lint reproduce-cwru reproduce-furnace reproduce-rule calibrate-rule bench bench-targets weights constraints

install: $(READY)

.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv

$(READY): pyproject.toml constraints.txt .python-version | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode -c constraints.txt -e ".[export,cluster]" \
		--group dev
	touch $@

demo: $(READY) $(RESULTS)/demo_recordings/manifest.csv demo-monitor
	$(BIN)/faultshift study conf/studies/demo_bearing.yaml --out $(RESULTS)/demo_bearing
	$(BIN)/faultshift study conf/studies/demo_furnace.yaml --out $(RESULTS)/demo_furnace
	$(BIN)/faultshift diagnose $(RESULTS)/demo_recordings --rate 12000 --rpm 1650 \
		--model "$$(ls -t $(RESULTS)/demo_bearing/runs/*-recommended-*/model.ckpt | head -n 1)" \
		--report $(RESULTS)/demo_report.html

demo-monitor: $(READY) $(RESULTS)/demo_site/furnace_live.csv
	$(BIN)/fit --config conf/process_anomaly.yaml --data.healthy $(RESULTS)/demo_site/furnace_history.csv \
		--trainer.default_root_dir $(RESULTS)/demo_site/runs
	$(BIN)/faultshift monitor $(RESULTS)/demo_site/furnace_live.csv --report $(RESULTS)/demo_furnace_trend.html \
		--model "$$(ls -t $(RESULTS)/demo_site/runs/process_anomaly-*/model.ckpt | head -n 1)"
	$(BIN)/fit --config conf/bearing_anomaly.yaml --data.healthy $(RESULTS)/demo_site/bearing_history \
		--data.rate 12000 --data.unit g --data.rpm 1800 --data.bearing 6205 \
		--trainer.default_root_dir $(RESULTS)/demo_site/runs
	$(BIN)/faultshift monitor $(RESULTS)/demo_site/bearing_live --report $(RESULTS)/demo_bearing_trend.html \
		--model "$$(ls -t $(RESULTS)/demo_site/runs/bearing_anomaly-*/model.ckpt | head -n 1)"

$(RESULTS)/demo_site/furnace_live.csv: | $(READY)
	$(BIN)/faultshift simulate history --out $(@D)

$(RESULTS)/demo_recordings/manifest.csv: | $(READY)
	$(BIN)/faultshift simulate bearing --out $(@D) --seed 1 --defect-mm 0.8 --rpm 1650

reproduce-cwru: $(READY)
	$(BIN)/faultshift study conf/studies/cwru.yaml --out $(RESULTS)/cwru --seeds 1 \
		--methods bispectrum_mtl,no_transfer,spectrum_linear

reproduce-furnace: $(READY)
	$(BIN)/faultshift study conf/studies/furnace.yaml --out $(RESULTS)/furnace --seeds 3 \
		--methods source_only,ddc,coral,dann,bda,daan,cotraining_only,minimax_only,mmec

reproduce-rule: $(READY)
	$(BIN)/python benchmarks/rule.py

calibrate-rule: $(READY)
	$(BIN)/python benchmarks/rule.py --calibrate

test: lint
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

# mypy and import-linter do not follow the mapping of directories to one package, so they get links.
lint: $(READY)
	rm -rf build/view && mkdir -p build/view/faultshift
	@ln -s $(foreach path,$(wildcard lightning_app/*) callbacks conf datamodules models,../../../$(path)) \
		build/view/faultshift
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=build/view $(BIN)/lint-imports --no-cache

# The peer's C core is built only from source, with NumPy present.
bench: $(READY)
	$(UV) pip install --quiet --python .venv setuptools
	SPECTRUM_NATIVE=1 $(UV) pip install --quiet --python .venv --no-build-isolation \
		--no-binary higher-spectrum higher-spectrum
	for part in $(PARTS); do $(BIN)/python benchmarks/$$part.py || exit; done

bench-targets: $(READY)
	$(BIN)/python benchmarks/targets.py $(BASELINE)

weights: $(READY)
	$(BIN)/python -m faultshift.training.pretrain

constraints: | $(UV)
	$(UV) pip compile --quiet --universal --upgrade --no-header --no-annotate --python-version 3.14 \
		pyproject.toml --all-extras --group dev -o constraints.txt
