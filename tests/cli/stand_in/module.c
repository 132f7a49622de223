// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the kernel module, by the linker's --wrap. It answers from the snapshot in
 * /etc/module.json, and adds each set of keys that it is given to $HOSTS/keys.log.
 */
#include <errno.h>
#include <json.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "netlink.h"
#include "tbv_netlink.h"

#define STATE "/etc/module.json"
#define FAMILY 77

#define get json_object_object_get

typeof(netlink_ask) __real_netlink_ask;

int __wrap_module_family(void)
{
	return access(STATE, F_OK) ? 0 : FAMILY;
}

static void put_fields(struct nlmsghdr *message, struct json_object *record)
{
	struct json_object_iter each;

	json_object_object_foreachC(record, each)
	{
		struct nlattr *field;

		if (json_object_is_type(each.val, json_type_array))
			continue;
		field = mnl_attr_nest_start(message, TBV_ATTR_FIELD);
		mnl_attr_put_strz(message, TBV_ATTR_NAME, each.key);
		if (json_object_is_type(each.val, json_type_string))
			mnl_attr_put_strz(message, TBV_ATTR_TEXT, json_object_get_string(each.val));
		else
			mnl_attr_put_u64(message, TBV_ATTR_NUMBER, json_object_get_int64(each.val));
		mnl_attr_nest_end(message, field);
	}
}

static void answer(struct json_object *record, mnl_cb_t take, void *data)
{
	static uint64_t buffer[TBV_GENL_MESSAGE_SIZE / sizeof(uint64_t)];
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct json_object *rails = get(record, "rails");

	mnl_nlmsg_put_extra_header(message, GENL_HDRLEN);
	put_fields(message, record);
	for (size_t i = 0; rails && i < json_object_array_length(rails); i++) {
		struct nlattr *rail = mnl_attr_nest_start(message, TBV_ATTR_RAIL);

		put_fields(message, json_object_array_get_idx(rails, i));
		mnl_attr_nest_end(message, rail);
	}
	take(message, data);
}

static int set_keys(struct json_object *state, const struct nlmsghdr *request)
{
	bool required = netlink_attribute(request, GENL_HDRLEN, TBV_ATTR_KEY_REQUIRED);
	struct json_object *device = get(state, "device");
	char path[4096];
	int count = 0;
	FILE *log;

	if (!get(device, "keys"))
		return -EOPNOTSUPP;

	snprintf(path, sizeof(path), "%s/keys.log", getenv("HOSTS"));
	log = fopen(path, "a");
	fprintf(log, "%s %d", json_object_get_string(get(state, "host")), required);
	for (int type = TBV_ATTR_KEY; type <= TBV_ATTR_SECOND_KEY; type++) {
		const struct nlattr *key = netlink_attribute(request, GENL_HDRLEN, type);

		for (int i = 0; key && i < mnl_attr_get_payload_len(key); i++)
			fprintf(log, i ? "%02x" : " %02x",
				((uint8_t *)mnl_attr_get_payload(key))[i]);
		count += !!key;
	}
	fputc('\n', log);
	fclose(log);

	json_object_object_add(device, "keys", json_object_new_int(count));
	json_object_object_add(device, "key_required", json_object_new_int(required));
	return json_object_to_file(STATE, state) ? -EIO : 0;
}

static int serve(struct json_object *state, const struct nlmsghdr *request, mnl_cb_t take,
		 void *data)
{
	static const char *const parts[] = {
		[TBV_CMD_GET_DEVICE] = "device", [TBV_CMD_GET_PEERS] = "peers",
		[TBV_CMD_GET_CABLES] = "cables", [TBV_CMD_ECHO] = "echo",
		[TBV_CMD_GET_MACS] = "macs",	 [TBV_CMD_GET_HOSTS] = "hosts",
		[TBV_CMD_GET_LINKS] = "links",
	};
	int command = ((struct genlmsghdr *)mnl_nlmsg_get_payload(request))->cmd;
	struct json_object *part;

	if (command == TBV_CMD_SET_KEYS)
		return set_keys(state, request);

	part = get(state, parts[command]);
	if (!part)
		return -EOPNOTSUPP;
	if (json_object_is_type(part, json_type_object))
		answer(part, take, data);
	else
		for (size_t i = 0; i < json_object_array_length(part); i++)
			answer(json_object_array_get_idx(part, i), take, data);
	return 0;
}

int __wrap_netlink_ask(int bus, const struct netlink_request *request, mnl_cb_t take, void *data)
{
	struct json_object *state;
	int error;

	if (bus != NETLINK_GENERIC)
		return __real_netlink_ask(bus, request, take, data);
	state = json_object_from_file(STATE);
	error = -serve(state, &request->header, take, data);
	json_object_put(state);
	return error;
}
