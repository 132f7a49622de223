// SPDX-License-Identifier: GPL-2.0
/* Asks the kernel module for its peers' names and addresses. */
#include <arpa/inet.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <unistd.h>

#include "lookup.h"
#include "name.h"
#include "netlink.h"
#include "tbv_netlink.h"

struct peer {
	const char *name;
	const char *state;
	const char *addresses;
};

struct search {
	const char *label;
	const char *own_name;
	unsigned int matches;
	char *addresses; /* of the first match; allocated */
};

static const char *text_in(const struct nlattr *field, int type)
{
	const struct nlattr *part;

	mnl_attr_for_each_nested(part, field) {
		if (mnl_attr_get_type(part) == type &&
		    !mnl_attr_validate(part, MNL_TYPE_NUL_STRING))
			return mnl_attr_get_str(part);
	}
	return "";
}

static int take_field(const struct nlattr *field, void *data)
{
	struct peer *peer = data;
	const char *key;

	if (mnl_attr_get_type(field) != TBV_ATTR_FIELD)
		return MNL_CB_OK;

	key = text_in(field, TBV_ATTR_NAME);
	if (!strcmp(key, "name"))
		peer->name = text_in(field, TBV_ATTR_TEXT);
	else if (!strcmp(key, "state"))
		peer->state = text_in(field, TBV_ATTR_TEXT);
	else if (!strcmp(key, "ip_addresses"))
		peer->addresses = text_in(field, TBV_ATTR_TEXT);
	return MNL_CB_OK;
}

static int take_peer(const struct nlmsghdr *message, void *data)
{
	struct peer peer = { "", "", "" };
	struct search *search = data;
	char label[HOST_LABEL_SIZE];

	mnl_attr_parse(message, GENL_HDRLEN, take_field, &peer);
	if (!strcmp(peer.state, "up") && peer_label(peer.name, search->own_name, label) &&
	    !strcmp(label, search->label) && !search->matches++)
		search->addresses = strdup(peer.addresses);
	return MNL_CB_OK;
}

/* The list is like "10.0.0.2/24,fe80::1/64". */
static bool pick_address(char *list, struct in_addr *address)
{
	while (list) {
		char *entry = strsep(&list, ",");

		entry[strcspn(entry, "/")] = '\0';
		if (inet_pton(AF_INET, entry, address) == 1 && routed_over_cable(*address))
			return true;
	}
	return false;
}

bool find_peer(const char *label, const char *own_name, struct in_addr *address)
{
	struct search search = { .label = label, .own_name = own_name };
	struct netlink_request request;
	bool found;
	int family;

	/* Asked for a family that it lacks, the kernel runs modprobe. */
	family = access("/sys/module/thunderbolt_ibverbs", F_OK) ? 0 : module_family();
	if (!family)
		return false;

	netlink_begin_generic(&request, family, TBV_CMD_GET_PEERS, NLM_F_DUMP);
	found = !netlink_ask(NETLINK_GENERIC, &request, take_peer, &search) &&
		search.matches == 1 && pick_address(search.addresses, address);
	free(search.addresses);
	return found;
}
