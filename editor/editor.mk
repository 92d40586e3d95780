# The editor's web app. The programs embed it, so it is built before them.
.PHONY: editor editor-test editor-lint demo-editor

EDITOR_WEB := editor/web
EDITOR_APP := editor/bundle/app/index.html
EDITOR_MODULES := $(EDITOR_WEB)/node_modules/.package-lock.json
EDITOR_SOURCES := $(shell find $(EDITOR_WEB)/src -type f) $(wildcard $(EDITOR_WEB)/vite.*.ts) $(EDITOR_WEB)/index.html schemas/catalogue.json

$(EDITOR_MODULES): $(EDITOR_WEB)/package-lock.json
	@command -v npm >/dev/null || { echo "The editor needs Node.js 20.19 or later, with npm." >&2; exit 1; }
	cd $(EDITOR_WEB) && npm ci --ignore-scripts

$(EDITOR_APP): $(EDITOR_MODULES) $(EDITOR_SOURCES)
	cd $(EDITOR_WEB) && npm run --silent build

editor: $(EDITOR_APP)

# These need Chromium, on PATH or in $CHROMIUM.
editor-test: editor build .tools/bin/pulumi
	cd $(EDITOR_WEB) && npm test

editor-lint: $(EDITOR_MODULES)
	cd $(EDITOR_WEB) && npm run --silent lint

demo-editor: editor build .tools/bin/pulumi
	@sh editor/demo.sh

dist: editor

# Without npm the programs are built without the editor, and say so. CI must not pass that way.
ifneq ($(shell command -v npm 2>/dev/null)$(filter true,$(CI)),)
build bench: editor
test: editor-test
lint: editor-lint
endif
