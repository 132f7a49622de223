// SPDX-License-Identifier: GPL-2.0
#include "measure.h"
#include "fields.h"
#include "module.h"
#include "tbv_netlink.h"

struct plan {
	const char *name; /* NULL: only the totals are kept */
	unsigned int size;
	unsigned int count;
	unsigned int depth;
};

/* The module cuts a run short after half a second. */
static const struct plan plans[] = {
	{ "latency", 64, 10000, 1 },
	{ "bandwidth", TBV_ECHO_MAX_SIZE, TBV_ECHO_MAX_COUNT, TBV_ECHO_MAX_DEPTH },
	/* Many to a frame, either side of a frame's end, and unaligned over many frames. */
	{ NULL, TBV_ECHO_MIN_SIZE + 1, 256, TBV_ECHO_MAX_DEPTH },
	{ NULL, 4031, 32, 8 },
	{ NULL, 4097, 32, 8 },
	{ NULL, TBV_ECHO_MAX_SIZE - 1, 8, 4 },
	{ 0 },
};

static void add(struct json_object *totals, const char *name, long long value)
{
	put_number(totals, name, number(totals, name) + value);
}

struct json_object *measure_peer(struct json_object *peer, bool thorough)
{
	struct json_object *totals = new_record();
	bool complete = true;

	for (const struct plan *plan = plans; complete && plan->size; plan++) {
		struct json_object *run;

		if (!plan->name && !thorough)
			continue;

		run = module_echo(text(peer, "address"), plan->size, plan->count, plan->depth);
		complete = run && number(run, "received") == number(run, "sent");
		add(totals, "sent", number(run, "sent"));
		add(totals, "received", number(run, "received"));
		add(totals, "corrupt", number(run, "corrupt"));
		add(totals, "bytes_compared", number(run, "received") * plan->size);
		if (run && plan->name)
			put(totals, plan->name, run);
		else
			json_object_put(run);
	}
	put_flag(totals, "complete", complete);
	return totals;
}

double echo_rate(struct json_object *run)
{
	double seconds = number(run, "elapsed_ns") / 1e9;

	return seconds > 0 ? 8.0 * number(run, "size") * number(run, "received") / seconds : 0;
}
