// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "netlink.h"
#include "tbv_netlink.h"

#define ANSWER_SIZE (2 * TBV_GENL_MESSAGE_SIZE)

void netlink_begin(struct netlink_request *request, int type, int flags)
{
	memset(request, 0, sizeof(*request));
	mnl_nlmsg_put_header(request);
	request->header.nlmsg_type = type;
	request->header.nlmsg_flags = NLM_F_REQUEST | flags;
}

void netlink_begin_generic(struct netlink_request *request, int family, int command, int flags)
{
	netlink_begin(request, family, flags);
	*(struct genlmsghdr *)mnl_nlmsg_put_extra_header(&request->header, GENL_HDRLEN) =
		(struct genlmsghdr){ .cmd = command, .version = TBV_GENL_VERSION };
}

void netlink_put_address(struct netlink_request *request, int type, const struct sockaddr *address)
{
	if (address->sa_family == AF_INET)
		mnl_attr_put(&request->header, type, sizeof(struct in_addr),
			     &((const struct sockaddr_in *)address)->sin_addr);
	else
		mnl_attr_put(&request->header, type, sizeof(struct in6_addr),
			     &((const struct sockaddr_in6 *)address)->sin6_addr);
}

void netlink_begin_route(struct netlink_request *request, const struct sockaddr *destination)
{
	struct rtmsg *route;

	netlink_begin(request, RTM_GETROUTE, NLM_F_ACK);
	route = mnl_nlmsg_put_extra_header(&request->header, sizeof(*route));
	route->rtm_family = destination->sa_family;
	route->rtm_dst_len = destination->sa_family == AF_INET ? 32 : 128;
	netlink_put_address(request, RTA_DST, destination);
	if (destination->sa_family == AF_INET6)
		mnl_attr_put_u32(&request->header, RTA_OIF,
				 ((const struct sockaddr_in6 *)destination)->sin6_scope_id);
}

int netlink_ask(int bus, const struct netlink_request *request, mnl_cb_t take, void *data)
{
	struct mnl_socket *kernel = mnl_socket_open2(bus, SOCK_CLOEXEC);
	void *answer = malloc(ANSWER_SIZE); /* the thread's stack may be small */
	ssize_t left = MNL_CB_ERROR;
	int error;

	if (kernel && answer)
		left = mnl_socket_sendto(kernel, request, request->header.nlmsg_len);
	while (left > 0) {
		ssize_t size = mnl_socket_recvfrom(kernel, answer, ANSWER_SIZE);

		left = size > 0 ? mnl_cb_run(answer, size, 0, 0, take, data) : size;
	}
	error = left < 0 ? errno : 0;
	free(answer);
	if (kernel)
		mnl_socket_close(kernel);
	return error;
}

const struct nlattr *netlink_attribute(const struct nlmsghdr *message, size_t header_size, int type)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, header_size) {
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	}
	return NULL;
}

static int take_family(const struct nlmsghdr *message, void *family)
{
	const struct nlattr *id = netlink_attribute(message, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);

	if (id)
		*(int *)family = mnl_attr_get_u16(id);
	return MNL_CB_OK;
}

int module_family(void)
{
	struct netlink_request request;
	int family = 0;

	netlink_begin_generic(&request, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	mnl_attr_put_strz(&request.header, CTRL_ATTR_FAMILY_NAME, TBV_GENL_NAME);
	return netlink_ask(NETLINK_GENERIC, &request, take_family, &family) ? 0 : family;
}
