# SPDX-License-Identifier: GPL-2.0
O ?= ../build/cli
PREFIX ?= /usr/local
PKG_CONFIG ?= pkg-config
VERSION := $(file <../VERSION)

LIBRARIES := libibverbs librdmacm libmnl json-c
CFLAGS ?= -O2 -g
# An install clears this, so that a newer compiler's warning does not stop it.
WERROR := -Werror
WARNINGS := -Wall -Wextra $(WERROR)
FLAGS := -std=gnu11 -D_GNU_SOURCE -I../include -I../nss \
	$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))
# `tbverbs hosts` and a look-up by name must agree on which names are free.
SHARED := netlink.c rivals.c
OBJECTS := $(patsubst %.c,$(O)/%.o,$(sort $(wildcard *.c) $(SHARED)))
vpath %.c ../nss

.PHONY: all install uninstall
all: $(O)/bin/tbverbs

$(O)/bin/tbverbs: $(OBJECTS)
	mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lresolv

$(O)/main.o: ../VERSION
$(O)/main.o: FLAGS += -DVERSION='"$(VERSION)"'

$(O)/%.o: %.c
	mkdir -p $(@D)
	$(CC) $(FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

install: all
	install -D $(O)/bin/tbverbs $(DESTDIR)$(PREFIX)/bin/tbverbs
	install -Dm644 tbverbs.1 $(DESTDIR)$(PREFIX)/share/man/man1/tbverbs.1
	install -Dm644 completion.bash $(DESTDIR)$(PREFIX)/share/bash-completion/completions/tbverbs

uninstall:
	rm -f $(DESTDIR)$(PREFIX)/bin/tbverbs $(DESTDIR)$(PREFIX)/share/man/man1/tbverbs.1 \
		$(DESTDIR)$(PREFIX)/share/bash-completion/completions/tbverbs

-include $(OBJECTS:.o=.d)
