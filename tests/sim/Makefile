# SPDX-License-Identifier: GPL-2.0
# Builds the engine in user space. docs/simulator.md describes the targets.

ROOT := $(abspath ../..)
OUT := $(ROOT)/build/sim
SEEDS := 1000000

ENGINE := $(patsubst $(ROOT)/%.c,%.o,$(wildcard $(addprefix $(ROOT)/engine/,stream/*.c rdma/*.c mesh/*.c)))
SIM := $(patsubst %.c,tests/sim/%.o,$(wildcard *.c scenarios/*.c)) tests/kernel/tag.o

# The kernel's dialect: it allows type punning and wrapping pointers.
COMMON := -std=gnu11 -g -Wall -Wextra -Werror -Wno-unused-parameter -Wno-missing-field-initializers \
	-fno-strict-aliasing -fno-strict-overflow \
	-D_GNU_SOURCE -I$(ROOT)/tests/kernel -I$(ROOT) -MMD -MP
checked_FLAGS := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -DSANITIZED
fast_FLAGS := -O2
plain_FLAGS := -O0

.PHONY: all checked fast plain soak soak-cables soak-mesh bench
all: checked fast

define flavour
$1: $(OUT)/$1/sim

$(OUT)/$1/%.o: $(ROOT)/%.c Makefile
	@mkdir -p $$(@D)
	@$(CC) $(COMMON) $($1_FLAGS) $$(KERNEL_WARNINGS) -c $$< -o $$@

$(OUT)/$1/engine/%.o: KERNEL_WARNINGS := -Wno-sign-compare

$(OUT)/$1/sim: $(addprefix $(OUT)/$1/,$(ENGINE) $(SIM))
	@$(CC) $($1_FLAGS) $$^ -o $$@
endef
$(foreach name,checked fast plain,$(eval $(call flavour,$(name))))

soak: soak-cables soak-mesh

soak-cables: fast
	$(OUT)/fast/sim --seed 0 --count $(SEEDS)

soak-mesh: fast
	$(OUT)/fast/sim --mesh --seed 0 --count $(SEEDS)

bench: fast
	@for name in $$($(OUT)/fast/sim --list | grep ^figures_); do \
		$(OUT)/fast/sim --scenario $$name || exit; \
	done

-include $(wildcard $(OUT)/*/engine/*/*.d $(OUT)/*/tests/*/*.d $(OUT)/*/tests/*/*/*.d)
