// SPDX-License-Identifier: GPL-2.0
/* Queues that memory cannot hold are refused, and nobody is killed. */
#include "case.h"

CASE(largest_qps, RC | SOLO)
{
	struct ibv_device_attr limits;
	int created = 0;

	CHECK_EQUAL(ibv_query_device(self.device.context, &limits), 0);
	self.init.cap = (struct ibv_qp_cap){ limits.max_qp_wr, limits.max_qp_wr, limits.max_sge,
					     limits.max_sge, 0 };
	while (ibv_create_qp_ex(self.device.context, &self.init))
		created++;
	CHECK_EQUAL(errno, ENOMEM);
	CHECK(created > 0 && created < limits.max_qp);
}
