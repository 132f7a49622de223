// SPDX-License-Identifier: GPL-2.0
/* UD, and multicast. */
#include <netinet/ip.h>

#include "case.h"

#define HEADER sizeof(struct ibv_grh)
#define MTU 4096
#define MULTICAST_QPN 0xffffff
#define IPV4_IN_GID 12

static void send_prepared(void)
{
	post();
	expect_done(IBV_WC_SEND);
}

static void expect_ipv4_header(size_t offset, union ibv_gid to)
{
	static const uint8_t zeros[HEADER - sizeof(struct iphdr)];
	struct iphdr header;

	CHECK(!memcmp(target_at(offset), zeros, sizeof(zeros)));
	memcpy(&header, target_at(offset + sizeof(zeros)), sizeof(header));
	CHECK_EQUAL(header.version, 4);
	CHECK(!memcmp(&header.saddr, self.partner.gid.raw + IPV4_IN_GID, sizeof(header.saddr)));
	CHECK(!memcmp(&header.daddr, to.raw + IPV4_IN_GID, sizeof(header.daddr)));
}

static void check_datagram(const struct ibv_wc *wc, size_t length, union ibv_gid to)
{
	CHECK_EQUAL(wc->byte_len, HEADER + length);
	CHECK_EQUAL(wc->src_qp, self.partner.number);
	CHECK(wc->wc_flags & IBV_WC_GRH);
	expect_ipv4_header(wc->wr_id, to);
	forget(wc->wr_id, HEADER);
	expect_data(wc->wr_id + HEADER, length, 0);
}

static struct ibv_wc expect_datagram(size_t length)
{
	struct ibv_wc wc = expect_done(IBV_WC_RECV);

	check_datagram(&wc, length, self.device.gid);
	return wc;
}

CASE(empty_and_full_with_immediate, UD)
{
	connect_qps();
	for (size_t length = 0; length <= MTU; length += MTU) {
		ready_to_receive(HEADER + MTU);
		if (self.requester) {
			prepare(IBV_WR_SEND_WITH_IMM, length);
			self.wr.imm_data = 0x01020304;
			send_prepared();
		} else {
			struct ibv_wc wc = expect_datagram(length);

			CHECK(wc.wc_flags & IBV_WC_WITH_IMM);
			CHECK_EQUAL(wc.imm_data, 0x01020304);
		}
	}
}

CASE(answer_by_the_header, UD)
{
	struct ibv_wc wc;

	connect_qps();
	post_receive(0, HEADER + 100);
	meet();
	if (self.requester) {
		prepare(IBV_WR_SEND, 100);
		send_prepared();
		expect_datagram(50);
		return;
	}
	wc = expect_done(IBV_WC_RECV);
	self.ah = ibv_create_ah_from_wc(self.device.pd, &wc, self.target->addr, PORT);
	CHECK(self.ah);
	check_datagram(&wc, 100, self.device.gid);
	prepare(IBV_WR_SEND, 50);
	send_prepared();
}

CASE(wrong_qkey_or_qp_is_dropped, UD)
{
	connect_qps();
	ready_to_receive(HEADER + 100);
	if (!self.requester) {
		expect_datagram(10);
		return;
	}
	prepare(IBV_WR_SEND, 100);
	self.wr.wr.ud.remote_qkey ^= 1;
	send_prepared();
	prepare(IBV_WR_SEND, 90);
	self.wr.wr.ud.remote_qpn ^= 0x800000;
	send_prepared();
	prepare(IBV_WR_SEND, 10);
	send_prepared();
}

CASE(no_receive_is_dropped, UD)
{
	connect_qps();
	if (self.requester) {
		prepare(IBV_WR_SEND, 100);
		send_prepared();
		expect_no_completion();
	}
	meet();
	ready_to_receive(HEADER + 100);
	if (self.requester) {
		prepare(IBV_WR_SEND, 10);
		send_prepared();
	} else {
		expect_datagram(10);
	}
}

CASE(short_receive_fails, UD)
{
	connect_qps();
	ready_to_receive(HEADER + 99);
	if (self.requester) {
		prepare(IBV_WR_SEND, 100);
		send_prepared();
		return;
	}
	expect_status(IBV_WC_LOC_LEN_ERR);
	forget(0, HEADER + 99);
}

CASE(longer_than_the_mtu_fails, UD)
{
	connect_qps();
	post_request(IBV_WR_SEND, MTU + 1);
	expect_status(IBV_WC_LOC_LEN_ERR);
	expect_state(IBV_QPS_SQE);
}

static void send_to_group(union ibv_gid group, size_t length)
{
	struct ibv_ah_attr route = route_to(group);

	meet();
	if (!self.requester)
		return;
	self.ah = ibv_create_ah(self.device.pd, &route);
	CHECK(self.ah);
	prepare(IBV_WR_SEND, length);
	self.wr.wr.ud.remote_qpn = MULTICAST_QPN;
	send_prepared();
}

CASE(multicast_reaches_each_member, UD)
{
	const union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 239, 1, 2, 3 } };
	struct ibv_qp *first;

	connect_qps();
	first = self.qp;
	if (!self.requester) {
		post_receive(0, 1000);
		post_receive(1000, 1000);
		create_qp();
		raise_qp(IBV_QPS_RTS);
		post_receive(2000, 1000);
		post_receive(3000, 1000);
		CHECK_EQUAL(ibv_attach_mcast(first, &group, 0), 0);
		CHECK_EQUAL(ibv_attach_mcast(self.qp, &group, 0), 0);
	}
	for (int members = 2; members; members--) {
		send_to_group(group, 500);
		if (self.requester)
			continue;
		for (int i = 0; i < members; i++) {
			struct ibv_wc wc = expect_status(IBV_WC_SUCCESS);

			CHECK(members == 2 || wc.qp_num == self.qp->qp_num);
			check_datagram(&wc, 500, group);
		}
		expect_no_completion();
		CHECK_EQUAL(ibv_detach_mcast(members == 2 ? first : self.qp, &group, 0), 0);
	}
}
