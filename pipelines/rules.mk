# The pipelines go beside the tools, and the code that they share beside the library.
PIPELINES = $(patsubst pipelines/%,$(BUILD)/bin/%,$(wildcard pipelines/lamina pipelines/lamina-*))
PIPELINE_PARTS = $(patsubst pipelines/lib/%,$(BUILD)/lib/lamina/%,$(wildcard pipelines/lib/*.sh))

all: $(PIPELINES) $(PIPELINE_PARTS) $(BUILD)/lib/lamina/facts.sh

$(PIPELINES): $(BUILD)/bin/%: pipelines/%
	install -D -m 755 $< $@

$(PIPELINE_PARTS): $(BUILD)/lib/lamina/%: pipelines/lib/%
	install -D -m 644 $< $@

$(BUILD)/lib/lamina/facts.sh: pipelines/list-options $(wildcard tools/*.c) Makefile
	@mkdir -p $(@D)
	{ echo version=$(VERSION) && sh $(filter-out Makefile,$^); } >$@
