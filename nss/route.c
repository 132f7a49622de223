// SPDX-License-Identifier: GPL-2.0
/* A peer can claim any address. This host's own routes say whether it lies over the cable. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lookup.h"
#include "netlink.h"

static bool is_our_netdev(int folder)
{
	int file = openat(folder, "uevent", O_RDONLY | O_CLOEXEC);
	char text[128] = "";
	bool ours;

	if (file < 0)
		return false;
	ours = read(file, text, sizeof(text) - 1) > 0 && strstr(text, "DEVTYPE=tbv\n");
	close(file);
	return ours;
}

/* A bridge, VLAN or macvlan links to the netdevs below it. The kernel bounds the depth. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool leads_to_cable(int parent, const char *path)
{
	int folder = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct dirent *entry;
	DIR *listing;
	bool leads;

	if (folder < 0)
		return false;
	listing = fdopendir(folder);
	if (!listing) {
		close(folder);
		return false;
	}

	leads = is_our_netdev(folder);
	while (!leads && (entry = readdir(listing)))
		leads = !strncmp(entry->d_name, "lower_", strlen("lower_")) &&
			leads_to_cable(folder, entry->d_name);
	closedir(listing);
	return leads;
}

/* Gives the netdev only of a route that goes straight to another host. */
static int take_route(const struct nlmsghdr *message, void *ifindex)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	const struct nlattr *netdev = netlink_attribute(message, sizeof(*route), RTA_OIF);

	if (netdev && route->rtm_type == RTN_UNICAST &&
	    !netlink_attribute(message, sizeof(*route), RTA_GATEWAY) &&
	    !netlink_attribute(message, sizeof(*route), RTA_VIA))
		*(unsigned int *)ifindex = mnl_attr_get_u32(netdev);
	return MNL_CB_OK;
}

bool routed_over_cable(struct in_addr address)
{
	char path[sizeof("/sys/class/net//brport") + IF_NAMESIZE];
	char netdev[IF_NAMESIZE];
	unsigned int ifindex = 0;
	struct netlink_request request;
	const struct sockaddr_in destination = { .sin_family = AF_INET, .sin_addr = address };

	netlink_begin_route(&request, (const struct sockaddr *)&destination);
	if (netlink_ask(NETLINK_ROUTE, &request, take_route, &ifindex) ||
	    !if_indextoname(ifindex, netdev))
		return false;

	/* A bridge's port keeps its routes, but nothing comes back by them. */
	snprintf(path, sizeof(path), "/sys/class/net/%s/brport", netdev);
	if (!access(path, F_OK))
		return false;
	snprintf(path, sizeof(path), "/sys/class/net/%s", netdev);
	return leads_to_cable(AT_FDCWD, path);
}
