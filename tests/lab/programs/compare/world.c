// SPDX-License-Identifier: GPL-2.0
#include "world.h"

#include "support/pattern.h"

struct world world;

int same_result(const int *results, const char *call)
{
	if (results[OURS] != results[SOFT_ROCE])
		fail("the result is %d, and %d on Soft-RoCE: %s", results[OURS], results[SOFT_ROCE],
		     call);
	if (results[OURS])
		note("  -> %s", strerrorname_np(results[OURS]) ?: "an unknown error");
	return results[OURS];
}

static void open_side(int side, const char *name)
{
	struct device *device = &world.devices[side];

	device_open(device, name);
	CHECK(!ibv_query_device(device->context, &world.limits[side]));
	world.channels[side] = ibv_create_comp_channel(device->context);
	world.pds[0][side] = device->pd;
	world.pds[1][side] = ibv_alloc_pd(device->context);
	CHECK(world.channels[side] && world.pds[1][side]);
	world.memory[side] = map_memory(MEMORY_SIZE);
	pattern_fill(world.memory[side], MEMORY_SIZE, 1, 0);
}

void world_open(void)
{
	open_side(OURS, "tbv0");
	open_side(SOFT_ROCE, "rxe0");
}

struct work *new_work(struct qp *qp)
{
	CHECK(world.work_count < MAX_WORK);
	world.work[world.work_count] = (struct work){ .qp = qp, .pending = true };
	return &world.work[world.work_count++];
}
