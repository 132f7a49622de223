// SPDX-License-Identifier: GPL-2.0
/* The programs that use the RDMA device. The kernel keeps a GID's index while one is using it. */
#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>

#include "fields.h"
#include "host.h"
#include "netlink.h"
#include "sysfs.h"

struct survey {
	const char *device;
	uint32_t index;
	bool found;
	struct json_object *users;
};

static int take_device(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *name = netlink_attribute(message, 0, RDMA_NLDEV_ATTR_DEV_NAME);
	const struct nlattr *index = netlink_attribute(message, 0, RDMA_NLDEV_ATTR_DEV_INDEX);
	struct survey *survey = data;

	if (name && index && !strcmp(mnl_attr_get_str(name), survey->device)) {
		survey->index = mnl_attr_get_u32(index);
		survey->found = true;
	}
	return MNL_CB_OK;
}

static bool is_wildcard(const struct nlattr *attribute)
{
	const struct sockaddr_in6 *ipv6 = mnl_attr_get_payload(attribute);
	const struct sockaddr_in *ipv4 = mnl_attr_get_payload(attribute);

	if (ipv4->sin_family == AF_INET)
		return ipv4->sin_addr.s_addr == INADDR_ANY;
	return IN6_IS_ADDR_UNSPECIFIED(&ipv6->sin6_addr);
}

/* Nothing for what holds no GID: the kernel's management QP, or a listener on every address. */
static struct phrase owner_of(const struct nlattr *resource)
{
	const struct nlattr *attribute;
	struct phrase owner = { "" };

	mnl_attr_for_each_nested(attribute, resource) {
		int type = mnl_attr_get_type(attribute);

		if ((type == RDMA_NLDEV_ATTR_RES_SRC_ADDR && is_wildcard(attribute)) ||
		    (type == RDMA_NLDEV_ATTR_RES_TYPE && mnl_attr_get_u8(attribute) < IBV_QPT_RC))
			return (struct phrase){ "" };
		if (type == RDMA_NLDEV_ATTR_RES_KERN_NAME)
			snprintf(owner.text, sizeof(owner.text), "the kernel's %s",
				 mnl_attr_get_str(attribute));
		if (type == RDMA_NLDEV_ATTR_RES_PID)
			snprintf(owner.text, sizeof(owner.text), "%.16s (process %u)",
				 first_line("/proc/%u/comm", mnl_attr_get_u32(attribute)).text,
				 mnl_attr_get_u32(attribute));
	}
	return owner;
}

static int take_resources(const struct nlmsghdr *message, void *users)
{
	const struct nlattr *table =
		netlink_attribute(message, 0, RDMA_NLDEV_ATTR_RES_QP) ?:
			netlink_attribute(message, 0, RDMA_NLDEV_ATTR_RES_CM_ID);
	const struct nlattr *resource;

	if (!table)
		return MNL_CB_OK;
	mnl_attr_for_each_nested(resource, table) {
		struct phrase owner = owner_of(resource);

		if (owner.text[0] && !find(users, "name", owner.text))
			put_text(append(users, new_record()), "name", owner.text);
	}
	return MNL_CB_OK;
}

static void add_owners(struct survey *survey, enum rdma_nldev_command command)
{
	struct netlink_request request;

	netlink_begin(&request, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP);
	mnl_attr_put_u32(&request.header, RDMA_NLDEV_ATTR_DEV_INDEX, survey->index);
	netlink_ask(NETLINK_RDMA, &request, take_resources, survey->users);
}

void add_user_facts(struct json_object *rdma)
{
	struct netlink_request request;
	struct survey survey = { .device = text(rdma, "name") };

	netlink_begin(&request, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), NLM_F_DUMP);
	if (netlink_ask(NETLINK_RDMA, &request, take_device, &survey) || !survey.found)
		return;

	survey.users = put(rdma, "users", new_list());
	add_owners(&survey, RDMA_NLDEV_CMD_RES_CM_ID_GET);
	add_owners(&survey, RDMA_NLDEV_CMD_RES_QP_GET);
}
