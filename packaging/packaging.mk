# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make install, make uninstall   honour DESTDIR, PREFIX and the folders below
# make deb                       a Debian package; MAINTAINER="Name <address>" signs it
# make dist                      a tarball that runs from any folder, without installing anything
# make command-reference         brings docs/reference/commands.md up to date with --help
# make report-reference          brings docs/reference/report.md up to date with the schema

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
DOCDIR ?= $(PREFIX)/share/doc/tensortap
UNITDIR ?= $(PREFIX)/lib/systemd/system
DEB ?= $(BUILD)/tensortap_$(VERSION)_$(shell dpkg --print-architecture).deb
DIST ?= $(BUILD)/tensortap-$(VERSION)-$(ARCH).tar.gz

MANUAL := $(BUILD)/tensortap.1
# They keep their places, so that the links between them hold.
DOCUMENTS = README.md $(sort $(shell find $(wildcard docs deploy LICENSE*) -type f))

# These have no setting of their own: the command finds the collector from its own place.
COMMAND_PATH = $(PREFIX)/bin/tensortap
COLLECTOR_PATH = $(PREFIX)/lib/tensortap/$(COLLECTOR_NAME)
HEADER_PATH = $(PREFIX)/include/tensortap.h
MANUAL_PATH = $(PREFIX)/share/man/man1/tensortap.1
COMPLETION_PATH = $(PREFIX)/share/bash-completion/completions/tensortap
UNIT_PATH = $(UNITDIR)/tensortap.service

# $(call put,FILE,PATH[,MODE])
put = install -D -m $(or $(3),644) $(1) "$(DESTDIR)$(2)"

.PHONY: command-reference report-reference install uninstall deb dist

all: $(MANUAL) $(BUILD)/report-reference

$(MANUAL): packaging/tensortap.1.in packaging/manual.awk $(BUILD)/tensortap
	$(call say,MANUAL)
	$(Q)env -u ARGP_HELP_FMT awk -v program=$(BUILD)/tensortap -v version=$(VERSION) \
		-v date=$$(date -u +%F -d @$${SOURCE_DATE_EPOCH:-$$(date +%s)}) -f packaging/manual.awk $< >$@

command-reference: $(BUILD)/tensortap
	$(Q)python3 scripts/command_reference.py $< docs/reference/commands.md >$(BUILD)/commands.md
	$(Q)cp $(BUILD)/commands.md docs/reference/commands.md

$(BUILD)/report-reference: $(call objects,scripts/report_reference.c) $(CORE_OBJECTS)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@
-include $(wildcard $(BUILD)/objects/scripts/*.d)

report-reference: $(BUILD)/report-reference
	$(Q)$< <docs/reference/report.md >$(BUILD)/report.md
	$(Q)cp $(BUILD)/report.md docs/reference/report.md

install: all
	$(call put,$(BUILD)/tensortap,$(COMMAND_PATH),755)
	$(if $(COLLECTOR),$(call put,$(COLLECTOR),$(COLLECTOR_PATH)))
	$(call put,include/tensortap.h,$(HEADER_PATH))
	$(call put,$(BUILD)/libtensortap.a,$(LIBDIR)/libtensortap.a)
	$(call put,$(BUILD)/$(SONAME),$(LIBDIR)/$(SONAME))
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libtensortap.so"
	$(Q)sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@LIBS@|$(filter-out -liberty,$(LIBS))|' packaging/tensortap.pc.in | \
		$(call put,/dev/stdin,$(LIBDIR)/pkgconfig/tensortap.pc)
	$(call put,$(MANUAL),$(MANUAL_PATH))
	$(call put,packaging/completion.bash,$(COMPLETION_PATH))
	$(Q)sed 's|=/usr/bin/tensortap |=$(COMMAND_PATH) |' deploy/tensortap.service | \
		$(call put,/dev/stdin,$(UNIT_PATH))
	$(Q)for file in $(DOCUMENTS); do $(call put,$$file,$(DOCDIR)/$$file) || exit; done

uninstall:
	$(Q)rm -f $(foreach path,$(COMMAND_PATH) $(COLLECTOR_PATH) $(HEADER_PATH) $(MANUAL_PATH) \
		$(COMPLETION_PATH) $(UNIT_PATH) $(addprefix $(DOCDIR)/,$(DOCUMENTS)) \
		$(addprefix $(LIBDIR)/,libtensortap.a libtensortap.so $(SONAME) pkgconfig/tensortap.pc), \
		"$(DESTDIR)$(path)")
	$(Q)for folder in "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(dir $(COLLECTOR_PATH))"; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; \
	done

deb: all
	$(Q)+MAKE="$(MAKE)" packaging/deb $(DEB) $(VERSION)

# An old-style rpath, since that also serves the libraries' own needs.
RELOCATABLE := -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/tensortap'

$(BUILD)/relocatable/tensortap: $(COMMAND_OBJECTS) $(CORE_OBJECTS)
	$(call say,LINK)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(RELOCATABLE) $^ $(LIBS) $(COMMAND_LIBS) -o $@

$(BUILD)/relocatable/$(SONAME): $(CORE_OBJECTS) $(EXPORTS)
	$(call say,LINK)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(RELOCATABLE) $(SHARED_FLAGS) $(CORE_OBJECTS) $(LIBS) -o $@

dist: all $(BUILD)/relocatable/tensortap $(BUILD)/relocatable/$(SONAME)
	$(Q)+MAKE="$(MAKE)" packaging/dist $(DIST) $(filter-out all,$^)
