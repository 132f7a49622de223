// SPDX-License-Identifier: GPL-2.0
/* The libFuzzer target. With TRACE set in the environment, it prints the engine's trace. */
#include <linux/tracepoint.h>

#include "script.h"

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	struct step step;

	trace_enabled = getenv("TRACE");
	host_open();
	for (size_t at = 0; size - at >= sizeof(step); at += step.length) {
		memcpy(&step, bytes + at, sizeof(step));
		at += sizeof(step);
		step.length = min_t(size_t, step.length, size - at);
		script_step(&step, bytes + at);
	}
	host_close();
	return 0;
}
