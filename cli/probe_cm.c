// SPDX-License-Identifier: GPL-2.0
/* The steps of an rdma_cm client before it connects. */
#include <errno.h>
#include <rdma/rdma_cma.h>

#include "fields.h"
#include "probe.h"

#define PATIENCE_MS 2000

bool probe_rdma_cm(struct json_object *path, union endpoint *destination)
{
	struct rdma_cm_id *id;
	bool resolved;

	/* With no event channel, each call waits for its own result. */
	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
		return call_succeeds(path, "rdma_create_id", errno);

	if (rdma_resolve_addr(id, NULL, &destination->any, PATIENCE_MS))
		resolved = call_succeeds(path, "rdma_resolve_addr", errno);
	else if (rdma_resolve_route(id, PATIENCE_MS))
		resolved = call_succeeds(path, "rdma_resolve_route", errno);
	else
		resolved = true;
	if (id->verbs)
		put_text(path, "cm_device", ibv_get_device_name(id->verbs->device));
	rdma_destroy_id(id);
	return resolved;
}
