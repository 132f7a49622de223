# SPDX-License-Identifier: GPL-2.0
obj-m := thunderbolt_ibverbs.o

tbv-sources := $(wildcard $(foreach top,engine driver,$(src)/$(top)/*.c $(src)/$(top)/*/*.c))
thunderbolt_ibverbs-y := $(patsubst $(src)/%.c,%.o,$(sort $(tbv-sources)))

ccflags-y := -I$(src) -I$(obj)

# Stable kernels take backports, so a version number does not say what a kernel has. Each probe is
# a header and a constant expression. If that compiles and is true, probes.h defines TBV_HAVE_<name>.
tbv-probe-SERVICE_PROBE_ID := linux/thunderbolt.h \
	__same_type(((struct tb_service_driver *)0)->probe, \
		    int (*)(struct tb_service *, const struct tb_service_id *))
tbv-probe-RING_THROTTLING := linux/thunderbolt.h sizeof(&tb_ring_throttling)
tbv-probe-RING_NOTIFY := linux/thunderbolt.h sizeof(&tb_ring_notify)
tbv-probe-NHI_PDEV := linux/thunderbolt.h sizeof_field(struct tb_nhi, pdev)
tbv-probe-HRTIMER_SETUP := linux/hrtimer.h sizeof(&hrtimer_setup)
tbv-probe-BLAKE2S_OUT_FIRST := crypto/blake2s.h \
	__same_type(&blake2s, void (*)(u8 *, const u8 *, const u8 *, size_t, size_t, size_t))
tbv-probe-REG_USER_MR_DMAH := rdma/ib_verbs.h \
	sizeof(((struct ib_device_ops *)0)->reg_user_mr(0, 0, 0, 0, 0, 0, 0))
tbv-probe-UMEM_GET_VA := rdma/ib_umem.h sizeof(&ib_umem_get_va)
tbv-probe-RESIZE_USER_CQ := rdma/ib_verbs.h sizeof_field(struct ib_device_ops, resize_user_cq)

tbv-probes := $(patsubst tbv-probe-%,%,$(sort $(filter tbv-probe-%,$(.VARIABLES))))

tbv-compiles = echo '_Static_assert($(wordlist 2,$(words $1),$1), "");' | \
	$(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-include linux/compiler_types.h -include $(firstword $1) -DMODULE \
	-DKBUILD_MODNAME='"probe"' -w -fsyntax-only -x c - 2>/dev/null

quiet_cmd_tbv_probes = PROBE   $@
      cmd_tbv_probes = { $(foreach name,$(tbv-probes), \
	if $(call tbv-compiles,$(tbv-probe-$(name))); then \
		echo '$(pound)define TBV_HAVE_$(name)'; \
	fi;) } >$@

$(obj)/probes.h: $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,tbv_probes)

targets += probes.h
$(addprefix $(obj)/,$(thunderbolt_ibverbs-y)): | $(obj)/probes.h
