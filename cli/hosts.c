// SPDX-License-Identifier: GPL-2.0
/* tbverbs hosts */
#include <err.h>
#include <netdb.h>
#include <stdio.h>

#include "addresses.h"
#include "commands.h"
#include "fields.h"
#include "lookup.h"
#include "name.h"
#include "snapshot.h"

static struct json_object *add_host(struct json_object *hosts, const char *claimed, bool local,
				    const char *own_name)
{
	struct json_object *host = append(hosts, new_record());
	char label[HOST_LABEL_SIZE];

	put_text(host, "claimed_name", claimed);
	put_flag(host, "local", local);
	if (peer_label(claimed, local ? "" : own_name, label))
		put_text(host, "name", label);
	else if (peer_label(claimed, "", label))
		put_text(host, "problem", "this host has that name too");
	else
		put_text(host, "problem", "that is no valid host name, or a reserved one");
	return host;
}

/* The address that the first peer in a network of ours would use. */
static void put_own_ipv4(struct json_object *hosts, struct json_object *own)
{
	const char *address = NULL;

	for (size_t i = 1; !address && i < length(hosts); i++)
		address = facing_address(own, text(item(hosts, i), "ipv4"));
	if (length(own))
		put_text(item(hosts, 0), "ipv4",
			 plain_address(address ?: json_object_get_string(item(own, 0))).text);
}

/* This host comes first. */
static struct json_object *gather(struct json_object *snapshot)
{
	const char *netdev = text(member(snapshot, "device"), "netdev");
	const char *own_name = text(snapshot, "host");
	struct json_object *peers = member(snapshot, "peers"), *hosts = new_list();
	struct json_object *own = own_networks(netdev);

	put(add_host(hosts, own_name, true, own_name), "ip_addresses", own);
	for (size_t i = 0; i < length(peers); i++) {
		struct json_object *peer = item(peers, i);

		if (!is_loopback(peer) && text_is(peer, "state", "up"))
			add_peer_addresses(add_host(hosts, text(peer, "name"), false, own_name),
					   netdev, peer);
	}
	put_own_ipv4(hosts, own);
	return hosts;
}

static bool over_cable(struct json_object *hosts, const char *address)
{
	return facing_address(member(item(hosts, 0), "ip_addresses"), address);
}

static const char *fault_of_address(struct json_object *hosts, struct json_object *host)
{
	const char *address = text(host, "ipv4");

	if (!*address)
		return "no IPv4 address is known for it";
	if (!over_cable(hosts, address))
		return "it has no IPv4 address in a network that this host has on the cable";
	for (size_t i = 0; !number(host, "local") && i < length(hosts); i++)
		if (item(hosts, i) != host && has_address(item(hosts, i), address))
			return "another host has the same address";
	return NULL;
}

/* A peer's name may already give its address, from /etc/hosts or from our own NSS module. */
static const char *fault_of_answers(struct json_object *hosts, struct json_object *host,
				    const struct addrinfo *answers)
{
	struct phrase address, chosen = { "" };

	for (; answers; answers = answers->ai_next) {
		if (getnameinfo(answers->ai_addr, answers->ai_addrlen, address.text,
				sizeof(address.text), NULL, 0, NI_NUMERICHOST) ||
		    !has_address(host, address.text))
			return "that name stands for another address here";
		if (!chosen.text[0] && over_cable(hosts, address.text))
			chosen = address;
	}
	if (!chosen.text[0])
		return "that name stands for an address that is not on the cable";
	put_text(host, "ipv4", chosen.text);
	put_flag(host, "resolves", true);
	return NULL;
}

static const char *fault_of_name(struct json_object *hosts, struct json_object *host)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	const char *name = text(host, "name"), *fault;
	struct addrinfo *answers;

	for (size_t i = 0; i < length(hosts); i++)
		if (item(hosts, i) != host && text_is(item(hosts, i), "name", name))
			return "two peers claim that name";
	if (getaddrinfo(name, NULL, &hints, &answers))
		return name_is_free(name) ? NULL : "DNS does not say whether that name is taken";

	fault = fault_of_answers(hosts, host, answers);
	freeaddrinfo(answers);
	return fault;
}

/* Leaves each host only the "name" and the "ipv4" that may be used. */
static void judge_hosts(struct json_object *hosts)
{
	for (size_t i = 0; i < length(hosts); i++) {
		struct json_object *host = item(hosts, i);
		const char *fault = fault_of_address(hosts, host);

		put_flag(host, "reachable", !fault);
		put_flag(host, "resolves", false);
		if (!fault && member(host, "name"))
			fault = fault_of_name(hosts, host);
		if (fault)
			put_text(host, "problem", fault);
	}
	/* Only now, so that both of two rivals lose. */
	for (size_t i = 0; i < length(hosts); i++) {
		if (member(item(hosts, i), "problem"))
			json_object_object_del(item(hosts, i), "name");
		if (!number(item(hosts, i), "reachable"))
			json_object_object_del(item(hosts, i), "ipv4");
	}
}

/* Not in a comment, so that nothing unchecked from the cable gets into the file. */
static void leave_out(struct json_object *host)
{
	warnx("%s '%s' is left out: %s", number(host, "local") ? "this host" : "peer",
	      text(host, "claimed_name"), text(host, "problem"));
}

static void print_hosts_line(struct json_object *host)
{
	if (member(host, "name"))
		printf("%-15s %s\n", text(host, "ipv4"), text(host, "name"));
	else
		leave_out(host);
}

/* Open MPI and MPICH spell a count of slots differently, so there is none. */
static void print_mpi_line(struct json_object *host)
{
	if (number(host, "reachable"))
		puts(text(host, number(host, "resolves") ? "name" : "ipv4"));
	else
		leave_out(host);
}

enum exit_status run_hosts(const struct options *options)
{
	struct json_object *snapshot = snapshot_take(), *result = new_record();
	struct json_object *hosts = put(result, "hosts", gather(snapshot));

	judge_hosts(hosts);
	if (options->json) {
		print_json(result);
	} else {
		for (size_t i = 0; i < length(hosts); i++)
			(options->mpi ? print_mpi_line : print_hosts_line)(item(hosts, i));
		if (length(hosts) == 1)
			warnx("no peer is up; `tbverbs doctor` says why");
	}
	json_object_put(result);
	json_object_put(snapshot);
	return EXIT_FINE;
}
