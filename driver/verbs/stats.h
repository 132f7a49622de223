/* SPDX-License-Identifier: GPL-2.0 */
/* The counters that belong to no peer. */
#ifndef TBV_VERBS_STATS_H
#define TBV_VERBS_STATS_H

#include <linux/percpu.h>

#include "device.h"

DECLARE_PER_CPU(struct tbv_device_counters, tbv_device_counts);

#define tbv_device_count(name) this_cpu_inc(tbv_device_counts.name)

#endif
