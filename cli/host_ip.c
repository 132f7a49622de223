// SPDX-License-Identifier: GPL-2.0
/* What the kernel's routes and neighbours say of an address. */
#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "fields.h"
#include "host_ip.h"
#include "netlink.h"

bool parse_endpoint(union endpoint *endpoint, const char *address, unsigned int port)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM }, *found;
	char plain[INET6_ADDRSTRLEN + IF_NAMESIZE];

	snprintf(plain, sizeof(plain), "%.*s", (int)strcspn(address, "/"), address);
	if (getaddrinfo(plain, NULL, &hints, &found))
		return false;

	memset(endpoint, 0, sizeof(*endpoint));
	memcpy(endpoint, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	/* Both families keep it in the same place. */
	endpoint->ipv4.sin_port = htons(port);
	return true;
}

struct in6_addr gid_of(const union endpoint *endpoint)
{
	struct in6_addr mapped = { .s6_addr = { [10] = 0xff, 0xff } };

	if (endpoint->any.sa_family == AF_INET6)
		return endpoint->ipv6.sin6_addr;
	mapped.s6_addr32[3] = endpoint->ipv4.sin_addr.s_addr;
	return mapped;
}

bool same_endpoint_address(const union endpoint *one, const union endpoint *other)
{
	struct in6_addr a, b;

	if (one->any.sa_family != other->any.sa_family)
		return false;
	a = gid_of(one);
	b = gid_of(other);
	return IN6_ARE_ADDR_EQUAL(&a, &b);
}

static int take_route(const struct nlmsghdr *message, void *path)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	const struct nlattr *attribute;
	char word[INET6_ADDRSTRLEN];

	mnl_attr_for_each(attribute, message, sizeof(*route)) {
		int type = mnl_attr_get_type(attribute);

		if (type == RTA_OIF && if_indextoname(mnl_attr_get_u32(attribute), word))
			put_text(path, "netdev", word);
		if ((type == RTA_PREFSRC || type == RTA_GATEWAY) &&
		    inet_ntop(route->rtm_family, mnl_attr_get_payload(attribute), word,
			      sizeof(word)))
			put_text(path, type == RTA_GATEWAY ? "gateway" : "source", word);
	}
	return MNL_CB_OK;
}

void add_route_facts(struct json_object *path, const union endpoint *destination)
{
	struct netlink_request request;

	netlink_begin_route(&request, &destination->any);
	netlink_ask(NETLINK_ROUTE, &request, take_route, path);
}

static int take_neighbour(const struct nlmsghdr *message, void *answered)
{
	*(bool *)answered = netlink_attribute(message, sizeof(struct ndmsg), NDA_LLADDR);
	return MNL_CB_OK;
}

bool neighbour_answered(const char *netdev, const union endpoint *destination)
{
	struct netlink_request request;
	struct ndmsg *neighbour;
	bool answered = false;

	netlink_begin(&request, RTM_GETNEIGH, NLM_F_ACK);
	neighbour = mnl_nlmsg_put_extra_header(&request.header, sizeof(*neighbour));
	neighbour->ndm_family = destination->any.sa_family;
	neighbour->ndm_ifindex = (int)if_nametoindex(netdev);
	netlink_put_address(&request, NDA_DST, &destination->any);
	netlink_ask(NETLINK_ROUTE, &request, take_neighbour, &answered);
	return answered;
}
