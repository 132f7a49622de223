# SPDX-License-Identifier: GPL-2.0
# make O=DIR builds DIR/tbmodel.
O ?= ../../build/model
CFLAGS ?= -O2 -g -flto

$(O)/tbmodel: $(wildcard *.c *.h) Makefile
	mkdir -p $(O)
	$(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror $(CFLAGS) -o $@.new $(filter %.c,$^)
	mv $@.new $@
