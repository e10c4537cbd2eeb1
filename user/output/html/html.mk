# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The page of `report --html` becomes one initialiser, with its style and its script in place.

PAGE := user/output/html/page
PAGE_SCRIPTS := $(patsubst %,$(PAGE)/%.js,common summary chart table lists flame live memory_tables time unseen main)
GENERATED += $(BUILD)/generated/report_page.inc

# The policy allows each by its hash. An element's text begins with the newline after its tag.
page_hash = $$({ echo; cat $(1); } | sha256sum | cut -c1-64 | tr a-f A-F | \
	basenc --base16 -d | base64)

$(BUILD)/generated/report_page.inc: $(PAGE)/page.html $(PAGE)/page.css $(PAGE_SCRIPTS) \
		user/output/html/html.mk
	$(call say,PAGE)
	$(Q)mkdir -p $(@D)
	$(Q)sed -e "s|@STYLE_HASH@|$(call page_hash,$(PAGE)/page.css)|" \
		-e "s|@SCRIPT_HASH@|$(call page_hash,$(PAGE_SCRIPTS))|" \
		-e '/^<style>$$/r $(PAGE)/page.css' \
		$(foreach script,$(PAGE_SCRIPTS),-e '/^<script type="module">$$/r $(script)') $< | \
		od -An -v -td1 | sed 's/[0-9]\+/&,/g' >$@
