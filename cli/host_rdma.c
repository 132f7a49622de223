// SPDX-License-Identifier: GPL-2.0
/* The RDMA device. Its description comes from sysfs, so it needs neither provider nor access. */
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fields.h"
#include "host.h"
#include "sysfs.h"

#define DEVICES "/sys/class/infiniband"
#define NODES "/sys/class/infiniband_verbs"
#define IPV4_GID "0000:0000:0000:0000:0000:ffff:"

/* A Soft-RoCE device may sit on the same netdev. Only that kind names a parent. */
static bool is_ours(const char *device, const char *netdev)
{
	return !strcmp(first_line(DEVICES "/%s/ports/1/gid_attrs/ndevs/0", device).text, netdev) &&
	       !first_line(DEVICES "/%s/parent", device).text[0];
}

static void add_gid_index(struct json_object *rdma, const char *device)
{
	for (int index = 0;; index++) {
		struct phrase gid = first_line(DEVICES "/%s/ports/1/gids/%d", device, index);

		if (!gid.text[0])
			return;
		if (!strncmp(gid.text, IPV4_GID, strlen(IPV4_GID))) {
			put_number(rdma, "gid_index", index);
			return;
		}
	}
}

static struct json_object *describe(const char *device)
{
	struct phrase state = first_line(DEVICES "/%s/ports/1/state", device);
	const char *word = strchr(state.text, ' ');
	struct json_object *rdma = new_record();

	put_text(rdma, "name", device);
	put_text(rdma, "port_state", word ? word + 1 : "UNKNOWN");
	put_text(rdma, "guid", first_line(DEVICES "/%s/node_guid", device).text);
	add_gid_index(rdma, device);
	return rdma;
}

struct json_object *rdma_facts(const char *netdev)
{
	struct json_object *devices = names_matching(DEVICES "/*");
	struct json_object *rdma = NULL;

	for (size_t i = 0; !rdma && i < length(devices); i++)
		if (is_ours(json_object_get_string(item(devices, i)), netdev))
			rdma = describe(json_object_get_string(item(devices, i)));
	json_object_put(devices);
	return rdma;
}

static void add_node(struct json_object *rdma, const char *node)
{
	char path[PATH_MAX];
	int file, error;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", node);
	file = open(path, O_RDWR | O_CLOEXEC);
	error = file < 0 ? errno : 0;
	put_text(rdma, "node", path);
	put_flag(rdma, "node_exists", error != ENOENT);
	if (error)
		put_text(rdma, "node_error", strerror(error));
	else
		close(file);
}

static void add_provider(struct json_object *rdma)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	put_flag(rdma, "provider", false);
	if (!devices)
		return;

	for (struct ibv_device **device = devices; *device; device++) {
		struct ibv_context *context;

		if (!text_is(rdma, "name", ibv_get_device_name(*device)))
			continue;
		context = ibv_open_device(*device);
		if (context)
			ibv_close_device(context);
		else
			put_text(rdma, "open_error", strerror(errno));
		put_flag(rdma, "provider", true);
	}
	ibv_free_device_list(devices);
}

void add_access_facts(struct json_object *rdma)
{
	struct json_object *nodes;

	/* First, since listing the devices can load the module that makes their nodes. */
	add_provider(rdma);
	nodes = names_matching(NODES "/uverbs*");
	for (size_t i = 0; i < length(nodes); i++) {
		const char *node = json_object_get_string(item(nodes, i));

		if (text_is(rdma, "name", first_line(NODES "/%s/ibdev", node).text))
			add_node(rdma, node);
	}
	json_object_put(nodes);
}
