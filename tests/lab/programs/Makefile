# SPDX-License-Identifier: GPL-2.0
O ?= ../../../build/lab/programs/tests-lab-programs

# Each folder but support/ is one program.
PROGRAMS := $(filter-out support,$(patsubst %/,%,$(sort $(dir $(wildcard */*.c)))))
# Emulated vector instructions are slower than plain ones.
CFLAGS := -O2 -g -fno-tree-vectorize -Wall -Wextra -Werror -D_GNU_SOURCE -I. -MMD -MP

objects = $(patsubst %.c,$(O)/%.o,$(wildcard $(1)/*.c))

.PHONY: all
all: $(PROGRAMS:%=$(O)/bin/tbv-%)

.SECONDARY:
.SECONDEXPANSION:
$(O)/bin/tbv-%: $$(call objects,$$*) $(call objects,support)
	mkdir -p $(@D)
	$(CC) -o $@ $^ -libverbs

$(O)/%.o: %.c
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

-include $(wildcard $(O)/*/*.d)
