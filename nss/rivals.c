// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a peer's name from hiding one of the host's other sources. Being last on the hosts line is
 * not enough: glibc also comes here when DNS is down, or has the name only for IPv6.
 */
#include <errno.h>
#include <netdb.h>
#include <resolv.h>
#include <string.h>
#include <unistd.h>

#include "lookup.h"

#define DNS_WAIT_SECONDS 1 /* for each server */

/* connect() on a datagram socket only looks the route up. */
static bool has_route(const struct sockaddr *server, socklen_t size)
{
	int probe = socket(server->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool routed;

	if (probe < 0)
		return errno != EAFNOSUPPORT;
	routed = !connect(probe, server, size);
	close(probe);
	return routed;
}

static bool has_remote_server(const struct __res_state *dns)
{
	for (int i = 0; i < dns->nscount; i++) {
		const struct sockaddr_in6 *ipv6 = dns->_u._ext.nsaddrs[i];
		const struct sockaddr_in *ipv4 = &dns->nsaddr_list[i];

		if (ipv4->sin_family == AF_INET) {
			if (ntohl(ipv4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET &&
			    has_route((const struct sockaddr *)ipv4, sizeof(*ipv4)))
				return true;
		} else if (ipv6 && !IN6_IS_ADDR_LOOPBACK(&ipv6->sin6_addr) &&
			   has_route((const struct sockaddr *)ipv6, sizeof(*ipv6))) {
			return true;
		}
	}
	return false;
}

static bool denied(struct __res_state *dns, const char *label, const char *domain)
{
	unsigned char answer[NS_PACKETSZ];

	errno = 0;
	return res_nquerydomain(dns, label, domain, ns_c_in, ns_t_a, answer, sizeof(answer)) < 0 &&
	       (dns->res_h_errno == HOST_NOT_FOUND || dns->res_h_errno == NO_DATA);
}

static bool dns_has_no_claim(struct __res_state *dns, const char *label)
{
	bool remote = has_remote_server(dns);
	bool searched = false;

	for (char **domain = dns->dnsrch; *domain; domain++) {
		if (!strcmp(*domain, "."))
			continue;
		/* With no server in reach, here or elsewhere, the host has no DNS. */
		if (!denied(dns, label, *domain))
			return !remote && errno == ECONNREFUSED;
		searched = true;
	}
	/* A home router knows bare names. systemd-resolved fails them even when all is well. */
	return searched || !remote || denied(dns, label, NULL);
}

static bool free_in_dns(const char *label)
{
	struct __res_state dns = { 0 };
	bool unclaimed;

	if (res_ninit(&dns))
		return false;
	dns.retrans = DNS_WAIT_SECONDS;
	dns.retry = 1;
	unclaimed = dns_has_no_claim(&dns, label);
	res_nclose(&dns);
	return unclaimed;
}

/* Asks the whole hosts line, for both families. Our own entry stands aside meanwhile. */
static bool free_on_hosts_line(const char *label)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int error = getaddrinfo(label, NULL, &hints, &found);

	if (!error)
		freeaddrinfo(found);
	return error == EAI_NONAME || error == EAI_NODATA || error == EAI_AGAIN;
}

/* DNS goes first, so that a silent server costs our short wait and not the system's long one. */
bool name_is_free(const char *label)
{
	return free_in_dns(label) && free_on_hosts_line(label);
}
