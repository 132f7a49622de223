# SPDX-License-Identifier: GPL-2.0
O ?= ../../build/lab/guest

$(O)/bin/lab-agent: agent.c
	mkdir -p $(@D)
	$(CC) -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -o $@ $<
