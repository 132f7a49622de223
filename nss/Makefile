# SPDX-License-Identifier: GPL-2.0
O ?= ../build/nss
PKG_CONFIG ?= pkg-config

LIBRARY := libnss_tbverbs.so.2
CFLAGS ?= -O2 -g
WERROR := -Werror
FLAGS := -std=gnu11 -D_GNU_SOURCE -I../include -fPIC -Wall -Wextra $(WERROR) \
	$(shell $(PKG_CONFIG) --cflags libmnl)
SOURCES := $(sort $(wildcard *.c))

.PHONY: all
all: $(O)/$(LIBRARY)

$(O)/$(LIBRARY): $(SOURCES) $(wildcard *.h) ../include/tbv_netlink.h exports.map
	mkdir -p $(@D)
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(SOURCES) \
		-Wl,-soname,$(LIBRARY),--version-script,exports.map,-z,defs,--as-needed \
		$(shell $(PKG_CONFIG) --libs libmnl) -lresolv
