# SPDX-License-Identifier: GPL-2.0
# Builds the fuzzer and the tests of its host. docs/security.md describes the targets.

ROOT := $(abspath ../..)
OUT := $(ROOT)/build/fuzz
SECONDS := 600

PRODUCT := $(patsubst $(ROOT)/%.c,%.o,$(wildcard $(ROOT)/engine/stream/*.c $(ROOT)/engine/rdma/*.c)) \
	driver/verbs/keys.o driver/verbs/region.o
APPLE := $(patsubst $(ROOT)/%.c,%.o,$(wildcard $(ROOT)/engine/apple/*.c)) engine/rdma/qp.o
MESH := $(patsubst $(ROOT)/%.c,%.o,$(wildcard $(ROOT)/engine/mesh/*.c))
ENVIRONMENT := $(addprefix tests/fuzz/,check.o datagram.o memory.o packet.o program.o) tests/kernel/tag.o
HOST := $(ENVIRONMENT) $(addprefix tests/fuzz/,host.o script.o station.o)
NODE := $(ENVIRONMENT) $(addprefix tests/fuzz/mesh/,forge.o laws.o members.o node.o others.o ports.o)

# The kernel's dialect: it allows type punning and wrapping pointers.
COMMON := -std=gnu11 -g -Wall -Werror -fno-strict-aliasing -fno-strict-overflow \
	-I$(ROOT)/tests/fuzz/kernel -I$(ROOT)/tests/kernel -I$(ROOT) -MMD -MP
checked_FLAGS := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
fast_FLAGS := -O2
coverage_FLAGS := -fprofile-instr-generate -fcoverage-mapping

.PHONY: all run run-mac run-mesh run-order coverage coverage-mesh
.SECONDARY:
all: $(addprefix $(OUT)/checked/,fuzzer seeds refusals order mac-fuzzer mesh-fuzzer mesh-refusals)

define flavour
$(OUT)/$1/%.o: $(ROOT)/%.c Makefile
	@mkdir -p $$(@D)
	@clang $(COMMON) $($1_FLAGS) $$(TRACING) $$(GUARD) -c $$< -o $$@

$(addprefix $(OUT)/$1/,$(sort $(PRODUCT) $(APPLE) $(MESH))): TRACING := $(if $(filter fast,$1),,-fsanitize=fuzzer-no-link)
$(OUT)/$1/driver/verbs/region.o: GUARD := -DGUARDED -include $(ROOT)/tests/fuzz/guard.h -U_FORTIFY_SOURCE
$(OUT)/$1/fuzzer $(OUT)/$1/mesh-fuzzer: LIBRARY := -fsanitize=fuzzer
$(OUT)/$1/fuzzer: $(OUT)/$1/tests/fuzz/fuzzer.o
$(OUT)/$1/seeds: $(OUT)/$1/tests/fuzz/seeds.o
$(OUT)/$1/refusals: $(patsubst %.c,$(OUT)/$1/tests/fuzz/%.o,$(wildcard refusals/*.c))
$(OUT)/$1/order: $(addprefix $(OUT)/$1/tests/fuzz/,order.o refusals/forge.o)

$(addprefix $(OUT)/$1/,fuzzer seeds refusals order): $(addprefix $(OUT)/$1/,$(PRODUCT) $(HOST))
	@clang $($1_FLAGS) $$(LIBRARY) $$^ -o $$@

$(OUT)/$1/mesh-fuzzer: $(OUT)/$1/tests/fuzz/mesh/fuzzer.o
$(OUT)/$1/mesh-refusals: $(patsubst %.c,$(OUT)/$1/tests/fuzz/%.o,$(wildcard mesh/refusals/*.c))

$(addprefix $(OUT)/$1/mesh-,fuzzer refusals): $(addprefix $(OUT)/$1/,$(PRODUCT) $(MESH) $(NODE))
	@clang $($1_FLAGS) $$(LIBRARY) $$^ -o $$@

$(OUT)/$1/mac-fuzzer: $(addprefix $(OUT)/$1/,$(APPLE) tests/fuzz/apple/fuzzer.o tests/fuzz/check.o)
	@clang $($1_FLAGS) -fsanitize=fuzzer $$^ -o $$@
endef
$(foreach name,checked fast coverage,$(eval $(call flavour,$(name))))

run: all
	@mkdir -p $(OUT)/corpus
	cd $(OUT)/corpus && $(OUT)/checked/seeds
	$(OUT)/checked/fuzzer -max_total_time=$(SECONDS) -timeout=10 -artifact_prefix=$(OUT)/ \
		$(OUT)/corpus

run-mac: $(OUT)/checked/mac-fuzzer
	$< -max_total_time=$(SECONDS) -timeout=10 -artifact_prefix=$(OUT)/

run-mesh: $(OUT)/checked/mesh-fuzzer
	@mkdir -p $(OUT)/mesh-corpus
	$< -max_total_time=$(SECONDS) -timeout=10 -max_len=256 -len_control=0 \
		-artifact_prefix=$(OUT)/mesh- $(OUT)/mesh-corpus

run-order: $(OUT)/fast/order
	@$< --every-cut

# Of the corpus that `run` or `run-mesh` has left. They need the package llvm.
coverage: $(OUT)/coverage/fuzzer
	LLVM_PROFILE_FILE=$<.raw $< -runs=0 -verbosity=0 $(OUT)/corpus
	llvm-profdata merge $<.raw -o $<.profile
	llvm-cov report $< -instr-profile=$<.profile $(addprefix $(ROOT)/,$(PRODUCT:.o=.c))

coverage-mesh: $(OUT)/coverage/mesh-fuzzer
	LLVM_PROFILE_FILE=$<.raw $< -runs=0 -verbosity=0 $(OUT)/mesh-corpus
	llvm-profdata merge $<.raw -o $<.profile
	llvm-cov report $< -instr-profile=$<.profile \
		$(addprefix $(ROOT)/,$(MESH:.o=.c) engine/rdma/relay.c engine/stream/auth.c)

-include $(wildcard $(OUT)/*/*/*/*.d $(OUT)/*/*/*/*/*.d $(OUT)/*/*/*/*/*/*.d)
