# SPDX-License-Identifier: GPL-2.0
# Measures the engine in user space.

ROOT := $(abspath ../..)
OUT := $(ROOT)/build/bench-engine

SOURCES := $(wildcard $(ROOT)/engine/stream/*.c $(ROOT)/engine/rdma/*.c $(CURDIR)/*.c) \
	$(addprefix $(ROOT)/driver/verbs/,keys.c region.c) \
	$(addprefix $(ROOT)/tests/fuzz/,check.c datagram.c packet.c station.c) $(ROOT)/tests/kernel/tag.c
OBJECTS := $(patsubst $(ROOT)/%.c,$(OUT)/%.o,$(SOURCES))

# As the kernel is built: a file at a time, and with no vector registers.
FLAGS := -std=gnu11 -O2 -g -Wall -Werror -fno-strict-aliasing -fno-strict-overflow \
	-mgeneral-regs-only -pthread -I$(ROOT)/tests/fuzz/kernel -I$(ROOT)/tests/kernel -I$(ROOT) -MMD -MP

.PHONY: report profile tools
report: $(OUT)/workloads
	@/usr/bin/python3 report.py $<

profile: $(OUT)/workloads
	@/usr/bin/python3 report.py --profile $<

tools:
	@$(ROOT)/lab/lab need gcc libc6-dev valgrind

# Left alone, gcc would inline some of these copies and not others.
$(OUT)/driver/verbs/region.o $(OUT)/bench/engine/plain.o: FLAGS += -fno-builtin-memcpy

$(OUT)/%.o: $(ROOT)/%.c Makefile | tools
	@mkdir -p $(@D)
	@gcc $(FLAGS) -c $< -o $@

$(OUT)/workloads: $(OBJECTS)
	@gcc -pthread $^ -o $@

-include $(OBJECTS:.o=.d)
