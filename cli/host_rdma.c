// SPDX-License-Identifier: GPL-2.0
/* The RDMA device. Its description comes from sysfs, so it needs neither provider nor access. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fields.h"
#include "host.h"
#include "host_ip.h"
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

int find_gid(const char *device, const char *netdev, const union endpoint *address)
{
	struct in6_addr wanted = gid_of(address), gid;

	for (int index = 0;; index++) {
		struct phrase line = first_line(DEVICES "/%s/ports/1/gids/%d", device, index);

		if (inet_pton(AF_INET6, line.text, &gid) != 1)
			return -1;
		if (!IN6_ARE_ADDR_EQUAL(&gid, &wanted))
			continue;
		line = first_line(DEVICES "/%s/ports/1/gid_attrs/ndevs/%d", device, index);
		if (!strcmp(line.text, netdev))
			return index;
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

/* Gives 0 or an errno. */
static int try_to_open(const char *path)
{
	int file = open(path, O_RDWR | O_CLOEXEC);

	if (file < 0)
		return errno;
	close(file);
	return 0;
}

static void add_node(struct json_object *rdma, const char *node)
{
	char path[PATH_MAX];
	int error;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", node);
	error = try_to_open(path);
	put_text(rdma, "node", path);
	put_flag(rdma, "node_exists", error != ENOENT);
	if (error)
		put_text(rdma, "node_error", strerror(error));
}

struct ibv_context *open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	int error = ENODEV;

	for (struct ibv_device **device = devices; device && *device && !context; device++) {
		if (strcmp(ibv_get_device_name(*device), name) != 0)
			continue;
		context = ibv_open_device(*device);
		error = errno;
	}
	if (devices)
		ibv_free_device_list(devices);
	errno = error;
	return context;
}

static void add_provider(struct json_object *rdma)
{
	struct ibv_context *context = open_device(text(rdma, "name"));
	int error = context ? 0 : errno;

	put_flag(rdma, "provider", error != ENODEV);
	if (context)
		ibv_close_device(context);
	else if (error != ENODEV)
		put_text(rdma, "open_error", strerror(error));
}

bool device_opens(struct json_object *rdma)
{
	return number(rdma, "provider") && !member(rdma, "open_error");
}

static void add_connection_manager(struct json_object *rdma)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	int error = errno;

	if (channel) {
		rdma_destroy_event_channel(channel);
		return;
	}
	/* The library tries other paths after this one, and reports the last failure. */
	error = try_to_open(CM_NODE) ?: error;
	put_text(rdma, "cm_error", strerror(error));
	put_flag(rdma, "cm_node_exists", !access(CM_NODE, F_OK));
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
	if (device_opens(rdma))
		add_connection_manager(rdma);
}
