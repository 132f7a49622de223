/* SPDX-License-Identifier: GPL-2.0 */
/* An IP address of either family, in the forms that sockets and the verbs take. */
#ifndef TBVERBS_HOST_IP_H
#define TBVERBS_HOST_IP_H

#include <json.h>
#include <netinet/in.h>
#include <stdbool.h>

union endpoint {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

/* Takes a zone, as in fe80::1%tbv0, and ignores a prefix length. False if it is no address. */
bool parse_endpoint(union endpoint *endpoint, const char *address, unsigned int port);

struct in6_addr gid_of(const union endpoint *endpoint);

/* Whatever their ports and zones. */
bool same_endpoint_address(const union endpoint *one, const union endpoint *other);

/* The index under which the device has that address of that netdev, or -1. */
int find_gid(const char *device, const char *netdev, const union endpoint *address);

/* Adds "netdev", "source" and "gateway", as far as the kernel's route to that address has them. */
void add_route_facts(struct json_object *path, const union endpoint *destination);

/* Whether ARP or neighbour discovery has found that address on the netdev. */
bool neighbour_answered(const char *netdev, const union endpoint *destination);

#endif
