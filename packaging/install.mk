# install, uninstall, deb and dist.

PREFIX ?= /usr/local
# Some shells leave the tilde in PREFIX=~/.local as it is.
override PREFIX := $(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(subst ~,,$(PREFIX)),$(PREFIX))
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/gpuproc
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions

VERSION := $(shell sed -n 's/^.define VERSION "\(.*\)"/\1/p' cmd/version.h)
DOCUMENTS := README.md LICENSE $(wildcard docs/*.md docs/*.svg)

# Calls $(1) with the mode, source and destination of everything that is installed.
define each_installed
$(call $(1),755,$(BUILD)/gpuproc,$(BINDIR)/gpuproc)
$(call $(1),644,man/gpuproc.1,$(MANDIR)/man1/gpuproc.1)
$(call $(1),644,man/gpuproc-formula.7,$(MANDIR)/man7/gpuproc-formula.7)
$(call $(1),644,completions/gpuproc.bash,$(BASHDIR)/gpuproc)
$(call $(1),644,completions/_gpuproc,$(ZSHDIR)/_gpuproc)
$(foreach file,$(DOCUMENTS),$(call $(1),644,$(file),$(DOCDIR)/$(file)))
endef
define install_file
install -D -m $(1) $(2) "$(DESTDIR)$(3)"

endef
define remove_file
rm -f "$(DESTDIR)$(3)"

endef

.PHONY: install uninstall deb dist

install: $(BUILD)/gpuproc
	$(call each_installed,install_file)

# The other folders are shared with other programs.
uninstall:
	$(call each_installed,remove_file)
	for folder in "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)"; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; done

deb: $(BUILD)/gpuproc
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/gpuproc PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions
	packaging/make-deb $(BUILD)/deb $(VERSION)

# The files that git tracks, as they are now.
dist:
	@mkdir -p $(BUILD)
	git ls-files -z --error-unmatch . > $(BUILD)/dist-files
	tar -czf $(BUILD)/gpuproc-$(VERSION).tar.gz --owner=0 --group=0 --numeric-owner --mode=go=rX \
		--transform='s,^,gpuproc-$(VERSION)/,S' --null -T $(BUILD)/dist-files
