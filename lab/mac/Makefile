# SPDX-License-Identifier: GPL-2.0
O ?= ../../build/lab/mac

$(O)/bin/mac-peer: main.c qp.c qp.h kernel/device.h
	mkdir -p $(@D)
	$(CC) -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -o $@ $(filter %.c,$^)
