// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/genetlink.h>
#include <netinet/ether.h>
#include <string.h>
#include <unistd.h>

#include "fields.h"
#include "key_file.h"
#include "module.h"
#include "netlink.h"
#include "output.h"
#include "tbv_netlink.h"

#define BUSY_RETRIES 2000
#define BUSY_PAUSE_US 5000

struct field {
	const char *name;
	const struct nlattr *number;
	const char *text;
};

bool module_answers(void)
{
	return module_family();
}

static void begin_command(struct netlink_request *request, enum tbv_command command, int flags)
{
	int id = module_family();

	if (!id)
		fail("the module thunderbolt_ibverbs does not answer; `tbverbs doctor` says why");
	netlink_begin_generic(request, id, command, flags);
}

static int take_part(const struct nlattr *attribute, void *data)
{
	int type = mnl_attr_get_type(attribute);
	struct field *field = data;

	if (type == TBV_ATTR_NUMBER && !mnl_attr_validate(attribute, MNL_TYPE_U64))
		field->number = attribute;
	else if (type == TBV_ATTR_NAME && !mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING))
		field->name = mnl_attr_get_str(attribute);
	else if (type == TBV_ATTR_TEXT && !mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING))
		field->text = mnl_attr_get_str(attribute);
	return MNL_CB_OK;
}

static int take_field(const struct nlattr *attribute, void *record)
{
	struct field field = { 0 };

	if (mnl_attr_get_type(attribute) != TBV_ATTR_FIELD)
		return MNL_CB_OK;

	mnl_attr_parse_nested(attribute, take_part, &field);
	if (field.name && field.text)
		put_text(record, field.name, field.text);
	else if (field.name && field.number)
		put(record, field.name, json_object_new_uint64(mnl_attr_get_u64(field.number)));
	return MNL_CB_OK;
}

static int take_attribute(const struct nlattr *attribute, void *record)
{
	struct json_object *rails = member(record, "rails");

	if (mnl_attr_get_type(attribute) != TBV_ATTR_RAIL)
		return take_field(attribute, record);

	if (!rails)
		rails = put(record, "rails", new_list());
	return mnl_attr_parse_nested(attribute, take_field, append(rails, new_record()));
}

static int take_record(const struct nlmsghdr *message, void *record)
{
	return mnl_attr_parse(message, sizeof(struct genlmsghdr), take_attribute, record);
}

static int take_item(const struct nlmsghdr *message, void *list)
{
	return take_record(message, append(list, new_record()));
}

static struct json_object *ask(enum tbv_command command, int flags, mnl_cb_t take,
			       struct json_object *answer)
{
	struct netlink_request request;
	int error;

	begin_command(&request, command, flags);
	error = netlink_ask(NETLINK_GENERIC, &request, take, answer);
	if (error)
		fail("cannot read the module's state: %s", strerror(error));
	return answer;
}

struct json_object *module_device(void)
{
	return ask(TBV_CMD_GET_DEVICE, NLM_F_ACK, take_record, new_record());
}

struct json_object *module_peers(void)
{
	return ask(TBV_CMD_GET_PEERS, NLM_F_DUMP, take_item, new_list());
}

struct json_object *module_cables(void)
{
	return ask(TBV_CMD_GET_CABLES, NLM_F_DUMP, take_item, new_list());
}

struct json_object *module_macs(void)
{
	return ask(TBV_CMD_GET_MACS, NLM_F_DUMP, take_item, new_list());
}

struct json_object *module_hosts(void)
{
	return ask(TBV_CMD_GET_HOSTS, NLM_F_DUMP, take_item, new_list());
}

struct json_object *module_links(void)
{
	return ask(TBV_CMD_GET_LINKS, NLM_F_DUMP, take_item, new_list());
}

void module_set_keys(const struct keys *keys)
{
	struct netlink_request request;
	int error;

	begin_command(&request, TBV_CMD_SET_KEYS, NLM_F_ACK);
	for (int i = 0; i < keys->count; i++)
		mnl_attr_put(&request.header, i ? TBV_ATTR_SECOND_KEY : TBV_ATTR_KEY,
			     sizeof(keys->key[i]), &keys->key[i]);
	if (keys->required)
		mnl_attr_put(&request.header, TBV_ATTR_KEY_REQUIRED, 0, "");

	error = netlink_ask(NETLINK_GENERIC, &request, NULL, NULL);
	if (error == EOPNOTSUPP && keys->count)
		fail("the module that runs is an older release, which takes no key; reload it");
	if (error && error != EOPNOTSUPP)
		fail("cannot give the module its key: %s", strerror(error));
}

struct json_object *module_echo(const char *address, unsigned int size, unsigned int count,
				unsigned int depth)
{
	struct json_object *result = new_record();
	int retries = BUSY_RETRIES;
	struct netlink_request request;
	struct ether_addr mac;
	int error;

	if (!ether_aton_r(address, &mac))
		fail("%s is no MAC address", address);

	begin_command(&request, TBV_CMD_ECHO, NLM_F_ACK);
	mnl_attr_put(&request.header, TBV_ATTR_ADDRESS, sizeof(mac), &mac);
	mnl_attr_put_u32(&request.header, TBV_ATTR_ECHO_SIZE, size);
	mnl_attr_put_u32(&request.header, TBV_ATTR_ECHO_COUNT, count);
	mnl_attr_put_u32(&request.header, TBV_ATTR_ECHO_DEPTH, depth);

	put_number(result, "size", size);
	while ((error = netlink_ask(NETLINK_GENERIC, &request, take_record, result)) == EBUSY &&
	       retries--)
		usleep(BUSY_PAUSE_US);
	if (!error)
		return result;
	if (error == EBUSY)
		fail("another program keeps sending echoes; try again when it has ended");
	if (error != EHOSTUNREACH)
		fail("cannot send echoes: %s", strerror(error));
	json_object_put(result);
	return NULL;
}
