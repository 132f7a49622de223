/* SPDX-License-Identifier: GPL-2.0 */
/* One request to the kernel, and its answer. tbverbs uses this too. */
#ifndef TBV_NSS_NETLINK_H
#define TBV_NSS_NETLINK_H

#include <libmnl/libmnl.h>

struct netlink_request {
	struct nlmsghdr header;
	char payload[128];
};

/* The flags must have NLM_F_ACK or NLM_F_DUMP. */
void netlink_begin(struct netlink_request *request, int type, int flags);
void netlink_begin_generic(struct netlink_request *request, int family, int command, int flags);

/* Asks for the kernel's route to an address of either family. */
void netlink_begin_route(struct netlink_request *request, const struct sockaddr *destination);
void netlink_put_address(struct netlink_request *request, int type, const struct sockaddr *address);

/* Gives each message of the answer to `take`. Returns 0 or an errno. */
int netlink_ask(int bus, const struct netlink_request *request, mnl_cb_t take, void *data);

/* The first of that type after the subsystem's header, or NULL. */
const struct nlattr *netlink_attribute(const struct nlmsghdr *message, size_t header_size,
				       int type);

/* The kernel module's family, which a reload changes, or 0. */
int module_family(void);

#endif
