# SPDX-License-Identifier: GPL-2.0
# Installing and packaging. docs/install.md describes the targets.

PREFIX ?= /usr/local
SBINDIR ?= $(PREFIX)/sbin
# For the NSS module. The loader must find it, and on many systems does not search /usr/local/lib.
NSSDIR ?= $(shell pkg-config --variable=libdir libmnl)
KERNEL ?= $(shell uname -r)

PACKAGE := thunderbolt-ibverbs
VERSION := $(file <VERSION)
MODULE_SOURCES := Kbuild engine driver include
RELEASE_SOURCES := $(MODULE_SOURCES) cli nss docs packaging Makefile VERSION LICENSE \
	$(wildcard README.md)
UDEV_RULES := 70-$(PACKAGE).rules
DKMS_SOURCE := /usr/src/$(PACKAGE)-$(VERSION)
# Without it, DKMS keeps a module of this name that has a higher version: the hellas-ai driver.
DKMS_OVERRIDE := /usr/share/dkms/modules_to_force_install/$(PACKAGE)
NSS_MODULE := libnss_tbverbs.so.2
LIMITS := /etc/security/limits.d/30-$(PACKAGE).conf
PROFILE := /etc/profile.d/$(PACKAGE).sh
TARBALL := build/$(PACKAGE)-$(VERSION).tar.gz

.PHONY: install install-driver install-tools install-nss install-settings
.PHONY: uninstall dist deb rpm test-packages

install:
	$(if $(DESTDIR),,sh packaging/check-host.sh $(KERNEL))
	$(if $(DESTDIR),,sh packaging/forget-module.sh)
	$(if $(DESTDIR),,[ -e $(NSSDIR)/$(NSS_MODULE) ] || sh -e packaging/add-nss.sh)
	$(MAKE) install-driver install-tools install-nss install-settings
ifeq ($(DESTDIR),)
	dkms install $(PACKAGE)/$(VERSION) -k $(KERNEL)
	sh packaging/activate.sh
	@echo 'Installed. Log in again, plug the cable in, and run `tbverbs doctor`.'
endif

install-driver:
	install -d $(DESTDIR)$(DKMS_SOURCE)
	tar -c --mode=u=rwX,go=rX $(MODULE_SOURCES) | tar -xpo -C $(DESTDIR)$(DKMS_SOURCE)
	sed 's/.MODULE_VERSION./$(VERSION)/' packaging/dkms.conf | \
		install -m644 /dev/stdin $(DESTDIR)$(DKMS_SOURCE)/dkms.conf
	echo $(PACKAGE)_version-override | install -Dm644 /dev/stdin $(DESTDIR)$(DKMS_OVERRIDE)
	sed 's|/usr/sbin|$(SBINDIR)|' packaging/$(UDEV_RULES) | \
		install -Dm644 /dev/stdin $(DESTDIR)$(PREFIX)/lib/udev/rules.d/$(UDEV_RULES)
	install -D packaging/tbv-identity $(DESTDIR)$(SBINDIR)/tbv-identity
	install -Dm644 packaging/tbv-identity.8 $(DESTDIR)$(PREFIX)/share/man/man8/tbv-identity.8

# Built elsewhere, so that `sudo make install` leaves nothing of root's in the checkout.
install-tools:
	objects=$$(mktemp -d) && trap 'rm -rf $$objects' EXIT && \
		$(MAKE) -C cli install O=$$objects PREFIX=$(PREFIX) WERROR=

install-nss:
	objects=$$(mktemp -d) && trap 'rm -rf $$objects' EXIT && \
		$(MAKE) -C nss O=$$objects WERROR= && \
		install -D $$objects/$(NSS_MODULE) $(DESTDIR)$(NSSDIR)/$(NSS_MODULE)

# They are the administrator's once they are there.
install-settings:
	[ -e $(DESTDIR)$(LIMITS) ] || install -Dm644 packaging/limits.conf $(DESTDIR)$(LIMITS)
	[ -e $(DESTDIR)$(PROFILE) ] || install -Dm644 packaging/profile.sh $(DESTDIR)$(PROFILE)

uninstall:
	$(if $(DESTDIR),rm -rf $(DESTDIR)$(DKMS_SOURCE),sh packaging/forget-module.sh)
	$(MAKE) -C cli uninstall PREFIX=$(PREFIX)
	$(if $(DESTDIR),,sh -e packaging/remove-nss.sh)
	rm -f $(addprefix $(DESTDIR),$(SBINDIR)/tbv-identity $(DKMS_OVERRIDE) \
		$(NSSDIR)/$(NSS_MODULE) $(LIMITS) $(PROFILE) \
		$(PREFIX)/lib/udev/rules.d/$(UDEV_RULES) $(PREFIX)/share/man/man8/tbv-identity.8)
	$(if $(DESTDIR),,sh packaging/forget-key.sh)
	$(if $(DESTDIR),,sh packaging/deactivate.sh)

dist:
	mkdir -p build
	tar -czf $(TARBALL) --owner=0 --group=0 --sort=name \
		--transform='s|^|$(PACKAGE)-$(VERSION)/|' $(RELEASE_SOURCES)

deb: dist
	@lab/lab need build-essential debhelper dh-dkms pkgconf libibverbs-dev librdmacm-dev libmnl-dev libjson-c-dev
	rm -rf build/deb
	mkdir -p build/deb/source
	tar -xof $(TARBALL) --strip-components=1 -C build/deb/source
	cp -r packaging/debian build/deb/source/
	sed "s/@VERSION@/$(VERSION)/; s/@DATE@/$$(date -Ru -d @$${SOURCE_DATE_EPOCH:-$$(date +%s)})/" \
		-i build/deb/source/debian/changelog
	cd build/deb/source && \
		MAKEFLAGS= DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage --build=binary --no-sign
	rm -rf build/deb/source

rpm: dist
	rm -rf build/rpm
	rpmbuild -bb --define '_topdir $(CURDIR)/build/rpm' --define '_sourcedir $(CURDIR)/build' \
		--define 'project_version $(VERSION)' $(ARGS) packaging/$(PACKAGE).spec

test-packages: test-tools
	$(PYTEST) tests/packages $(ARGS)
