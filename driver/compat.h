/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernels. Kbuild's probes define TBV_HAVE_*. */
#ifndef TBV_COMPAT_H
#define TBV_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/pci.h>
#include <linux/thunderbolt.h>

#include "probes.h"

#ifndef TBV_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifdef TBV_HAVE_BLAKE2S_OUT_FIRST
#define tbv_blake2s(key, key_length, in, in_length, out, out_length) \
	blake2s(out, in, key, out_length, in_length, key_length)
#else
#define tbv_blake2s blake2s
#endif

#ifdef TBV_HAVE_SERVICE_PROBE_ID
#define TBV_PROBE_PARAMETERS struct tb_service *service, const struct tb_service_id *id
#else
#define TBV_PROBE_PARAMETERS struct tb_service *service
#endif

static inline struct device *tbv_nhi_device(struct tb_nhi *nhi)
{
#ifdef TBV_HAVE_NHI_PDEV
	return &nhi->pdev->dev;
#else
	return nhi->dev;
#endif
}

/* 0 for a controller that is a platform device. */
static inline u16 tbv_nhi_vendor(struct tb_nhi *nhi)
{
	struct device *controller = tbv_nhi_device(nhi);

	return dev_is_pci(controller) ? to_pci_dev(controller)->vendor : 0;
}

/*
 * A firmware connection manager carries one tunnel to each host. Older kernels do not refuse a
 * second, which then replaces the first. Only firmware tells the core a far host's UUID.
 */
static inline bool tbv_single_tunnel(const struct tb_xdomain *xd)
{
	return !xd->needs_uuid;
}

#ifndef TBV_HAVE_RING_THROTTLING
#define TBV_THROTTLE_REGISTERS 0x38c00
#define TBV_THROTTLE_UNIT_NS 256
#define TBV_STOCK_THROTTLE_NS 128000

/* These kernels throttle every vector to 128 us, and have no call that changes it. */
static inline int tb_ring_throttling(struct tb_ring *ring, unsigned int ns)
{
	/*
	 * A ring with no vector of its own shares the control channel's. A controller that is not
	 * on PCI has other registers.
	 */
	if (ring->irq > 0 && dev_is_pci(tbv_nhi_device(ring->nhi)))
		iowrite32(DIV_ROUND_UP(ns, TBV_THROTTLE_UNIT_NS),
			  ring->nhi->iobase + TBV_THROTTLE_REGISTERS + 4 * ring->vector);
	return 0;
}
#endif

/* Leaves a stopped ring's vector as its next user expects to find it. */
static inline void tbv_ring_restore_throttle(struct tb_ring *ring)
{
#ifndef TBV_HAVE_RING_THROTTLING
	if (!ring->nhi->going_away)
		tb_ring_throttling(ring, TBV_STOCK_THROTTLE_NS);
#endif
}

/*
 * No call offers polling for a transmit ring, but the interrupt code honours the field. Without it
 * every frame would interrupt, and the core's work item would take frames from the poller.
 */
static inline void tbv_ring_set_poll(struct tb_ring *ring, void (*start_poll)(void *), void *data)
{
	ring->start_poll = start_poll;
	ring->poll_data = data;
}

/* Without the batched calls, each frame that the core posts rings the doorbell itself. */
#ifdef TBV_HAVE_RING_NOTIFY
#define TBV_CORE_BATCHES_DOORBELLS true
#else
#define TBV_CORE_BATCHES_DOORBELLS false
#define tb_ring_tx_more tb_ring_tx
#define tb_ring_rx_more tb_ring_rx

static inline void tb_ring_notify(struct tb_ring *ring)
{
}
#endif

/* Always NULL, on a device that cannot allocate one. */
#ifdef TBV_HAVE_REG_USER_MR_DMAH
#define TBV_DMAH_PARAMETER struct ib_dmah *dmah,
#else
#define TBV_DMAH_PARAMETER
#endif

#ifndef TBV_HAVE_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

#ifdef TBV_HAVE_RESIZE_USER_CQ
#define TBV_CQ_SIZE unsigned int
#else
#define TBV_CQ_SIZE int
#define resize_user_cq resize_cq
#endif

#endif
