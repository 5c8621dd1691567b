# Every target sets up what it needs, inside this folder.
PYTHON ?= python3
BIN := .venv/bin
ROLLWISE := $(BIN)/rollwise

.PHONY: demo test lint flash monitor bench bench-device models programs

demo: .venv/product
	$(ROLLWISE) demo --out rollwise-demo

test: .venv/dev programs
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/dev .tools/stubs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/pyright --project firmware
	$(BIN)/lint-imports

flash: .venv/product
	$(ROLLWISE) flash $(if $(PORT),--port "$(PORT)") $(if $(MODEL),--model "$(MODEL)") \
		$(if $(IMAGE),--image "$(IMAGE)") $(if $(CONFIG),--config "$(CONFIG)")

monitor: .venv/product
	$(ROLLWISE) monitor $(if $(PORT),--port "$(PORT)")

bench: .venv/dev
	$(BIN)/python -m tools.bench

bench-device: .venv/dev programs
	@$(BIN)/python -m tools.bench.device

models: .venv/product
	$(ROLLWISE) simulate --out build/strip --seed 0
	$(ROLLWISE) train gauge build/strip/gauge.csv --reading reading_kg_m3 --reference core_kg_m3 \
		--temperature temperature_c --moisture moisture --group lot --out models/rollwise_models/demo-gauge.json
	$(ROLLWISE) train roller build/strip/passes.csv --reference Marshall --reference-density 2400 \
		--page build/training.html --out models/rollwise_models/demo-roller.json

programs:
	@sh tools/install-programs.sh >&2

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@touch $@ .venv/product

.tools/stubs: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --target $@ "micropython-esp32-stubs==1.29.*"
