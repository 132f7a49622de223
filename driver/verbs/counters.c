// SPDX-License-Identifier: GPL-2.0
/* The native device's counters: its own, those of `rdma statistic`, and its port's. */
#include "driver/peer/totals.h"
#include "verbs.h"

#define DESCRIBE(counter, ...) { .name = #counter },

DEFINE_PER_CPU(struct tbv_device_counters, tbv_device_counts);

/* clang-format off */
static const struct rdma_stat_desc descriptions[] = {
	TBV_PEER_COUNTERS(DESCRIBE)
	TBV_DEVICE_COUNTERS(DESCRIBE)
};

/* clang-format on */

/* The values that go with the descriptions. */
struct hw_stats {
	struct tbv_peer_counters peers;
	struct tbv_device_counters device;
};

void tbv_verbs_read_counters(struct tbv_device_counters *counters)
{
	int cpu;

	memset(counters, 0, sizeof(*counters));
	for_each_possible_cpu(cpu)
		tbv_counters_add(counters, per_cpu_ptr(&tbv_device_counts, cpu), sizeof(*counters));
}

struct rdma_hw_stats *tbv_alloc_hw_port_stats(struct ib_device *device, u32 port)
{
	return rdma_alloc_hw_stats_struct(descriptions, ARRAY_SIZE(descriptions),
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

int tbv_get_hw_stats(struct ib_device *device, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct hw_stats *values = (struct hw_stats *)stats->value;
	struct tbv_totals totals;

	tbv_totals_read(&totals, true);
	values->peers = totals.peers;
	tbv_verbs_read_counters(&values->device);
	return ARRAY_SIZE(descriptions);
}

void tbv_native_port_counters(struct tbv_adapter *adapter, struct tbv_port_counters *counters)
{
	struct tbv_totals totals;
	const struct tbv_peer_counters *peers = &totals.peers;

	tbv_totals_read(&totals, false);
	/* A route's frames are counted again in those of the cable that carries them. */
	*counters = (struct tbv_port_counters){
		.tx_bytes = totals.rails.tx_bytes - peers->routed_tx_bytes,
		.rx_bytes = totals.rails.rx_bytes - peers->routed_rx_bytes,
		.tx_frames = peers->tx_frames - peers->routed_tx_frames,
		.rx_frames = peers->rx_frames - peers->routed_rx_frames,
		.tx_discards = peers->tx_cancelled + peers->ud_tx_dropped + peers->ip_tx_dropped +
			       peers->relay_dropped,
		.rx_errors = peers->rx_crc_errors + peers->rx_overruns + peers->rx_malformed,
	};
}
