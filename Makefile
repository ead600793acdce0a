PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: install demo test test-system lint benchmark

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/pip install --quiet setuptools swig
# PyPI's SWIG does not run in pip's isolated builds. Without a compiler, all but Box2D works.
	PATH="$(CURDIR)/$(BIN):$$PATH" pip install --quiet --no-build-isolation box2d-py || ! command -v c++
	touch $@

demo: install
	$(BIN)/a3c train cartpole --workers 2 --out $(DEMO)/cartpole
	$(BIN)/a3c collect RiverSwim-v0 --set env.horizon=3 --episodes 5000 --out $(DEMO)/log
	$(BIN)/a3c evaluate $(DEMO)/log --learner q-learning --learner a3c --learner uniform \
		--method psrs --method pers --episodes 60 --set a3c.learning_rate=0.01 \
		--workers 2 --out $(DEMO)/evaluation
	@echo
	@echo "See both on the dashboard: $(BIN)/tensorboard --logdir $(DEMO)"

test: install
	$(BIN)/pytest --ignore tests/system

test-system: install
	$(BIN)/pytest tests/system

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[mujoco]' minatar minigrid popgym
	cd benchmarks && ../$(BIN)/python -c 'import harness; harness.install_peers()'
	.ci/loopback-only $(BIN)/python benchmarks/publish.py $(SCRIPTS)
