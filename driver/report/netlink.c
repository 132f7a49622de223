// SPDX-License-Identifier: GPL-2.0
/* The fields over generic netlink, and the commands that echo and set the keys. */
#include <net/genetlink.h>

#include "driver/net/net.h"
#include "include/tbv_netlink.h"
#include "report.h"

struct message {
	struct tbv_writer writer;
	struct sk_buff *skb;
	void *header;
	struct nlattr *rail; /* the nest that is open */
	bool full;
};

static struct genl_family family;

static struct message *message_of(struct tbv_writer *writer)
{
	return container_of(writer, struct message, writer);
}

static void put_field(struct message *message, const char *name, const char *text, u64 number)
{
	struct sk_buff *skb = message->skb;
	struct nlattr *field = nla_nest_start(skb, TBV_ATTR_FIELD);

	if (!field || nla_put_string(skb, TBV_ATTR_NAME, name) ||
	    (text ? nla_put_string(skb, TBV_ATTR_TEXT, text) :
		    nla_put_u64_64bit(skb, TBV_ATTR_NUMBER, number, TBV_ATTR_PAD)))
		message->full = true;
	else
		nla_nest_end(skb, field);
}

static void write_number(struct tbv_writer *writer, const char *name, u64 value)
{
	put_field(message_of(writer), name, NULL, value);
}

static void write_text(struct tbv_writer *writer, const char *name, const char *value)
{
	put_field(message_of(writer), name, value, 0);
}

static void begin(struct tbv_writer *writer, const char *kind, const char *name)
{
	write_text(writer, "name", name);
}

static void end_rail(struct message *message)
{
	if (message->rail)
		nla_nest_end(message->skb, message->rail);
}

static void begin_rail(struct tbv_writer *writer, unsigned int index)
{
	struct message *message = message_of(writer);

	end_rail(message);
	message->rail = nla_nest_start(message->skb, TBV_ATTR_RAIL);
	message->full |= !message->rail;
}

static int begin_message(struct message *message, struct sk_buff *skb, const struct genl_info *info,
			 int flags)
{
	*message = (struct message){
		.writer = { write_number, write_text, begin, begin_rail },
		.skb = skb,
		.header = genlmsg_put(skb, info->snd_portid, info->snd_seq, &family, flags,
				      info->genlhdr->cmd),
	};
	return message->header ? 0 : -EMSGSIZE;
}

static int end_message(struct message *message, int err)
{
	if (err || message->full) {
		genlmsg_cancel(message->skb, message->header);
		return err ?: -EMSGSIZE;
	}
	end_rail(message);
	genlmsg_end(message->skb, message->header);
	return 0;
}

static int begin_reply(struct message *message, const struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	int err;

	if (!skb)
		return -ENOMEM;

	err = begin_message(message, skb, info, 0);
	if (err)
		nlmsg_free(skb);
	return err;
}

static int send_reply(struct message *message, struct genl_info *info)
{
	int err = end_message(message, 0);

	if (err) {
		nlmsg_free(message->skb);
		return err;
	}
	return genlmsg_reply(message->skb, info);
}

static int report_device(struct sk_buff *request, struct genl_info *info)
{
	struct message message;
	int err = begin_reply(&message, info);

	if (err)
		return err;

	tbv_describe_device(&message.writer);
	return send_reply(&message, info);
}

/* A peer with all its rails outgrows the page that a dump gets by default. */
static int start_peers(struct netlink_callback *dump)
{
	dump->min_dump_alloc = TBV_GENL_MESSAGE_SIZE;
	return 0;
}

static int dump_peers(struct sk_buff *skb, struct netlink_callback *dump)
{
	struct message message;
	struct tbv_peer *peer;
	long index = 0;
	int err;

	tbv_for_each_peer(peer) {
		if (index++ < dump->args[0])
			continue;

		err = begin_message(&message, skb, genl_info_dump(dump), NLM_F_MULTI);
		if (!err)
			err = end_message(&message, tbv_describe_peer(&message.writer, peer));
		if (err)
			return err;
		dump->args[0] = index;
	}
	return 0;
}

struct cable_dump {
	struct sk_buff *skb;
	struct netlink_callback *dump;
	long index;
};

static int dump_cable(const struct tbv_cable_status *cable, void *data)
{
	struct cable_dump *cables = data;
	struct message message;
	int err;

	if (cables->index++ < cables->dump->args[0])
		return 0;

	err = begin_message(&message, cables->skb, genl_info_dump(cables->dump), NLM_F_MULTI);
	if (err)
		return err;

	tbv_describe_cable(&message.writer, cable);
	err = end_message(&message, 0);
	if (!err)
		cables->dump->args[0] = cables->index;
	return err;
}

static int dump_cables(struct sk_buff *skb, struct netlink_callback *dump)
{
	struct cable_dump cables = { .skb = skb, .dump = dump };

	return tbv_cables_visit(dump_cable, &cables);
}

static int dump_macs(struct sk_buff *skb, struct netlink_callback *dump)
{
	struct tbv_apple_status apple;
	struct message message;
	int err;

	for (; tbv_apple_read_status(dump->args[0], &apple); dump->args[0]++) {
		err = begin_message(&message, skb, genl_info_dump(dump), NLM_F_MULTI);
		if (err)
			return err;

		tbv_describe_apple(&message.writer, &apple);
		err = end_message(&message, 0);
		if (err)
			return err;
	}
	return 0;
}

/* The dump's arguments are the next entry of the map, and the next of that host's items. */
static int dump_host(struct sk_buff *skb, struct netlink_callback *dump,
		     const struct tbv_map_entry *host)
{
	const struct genl_info *info = genl_info_dump(dump);
	bool links = info->genlhdr->cmd == TBV_CMD_GET_LINKS;
	long count = links ? host->advert.link_count : 1;
	struct message message;
	int err;

	for (; dump->args[1] < count; dump->args[1]++) {
		err = begin_message(&message, skb, info, NLM_F_MULTI);
		if (err)
			return err;

		if (links)
			tbv_describe_link(&message.writer, &host->advert,
					  &host->advert.links[dump->args[1]]);
		else
			tbv_describe_host(&message.writer, host);
		err = end_message(&message, 0);
		if (err)
			return err;
	}
	return 0;
}

static int dump_map(struct sk_buff *skb, struct netlink_callback *dump)
{
	struct tbv_map_entry *host __free(kfree) = kmalloc(sizeof(*host), GFP_KERNEL);

	if (!host)
		return -ENOMEM;
	for (; dump->args[0] < TBV_MAP_ENTRIES; dump->args[0]++, dump->args[1] = 0) {
		int err = tbv_peers_read_map(dump->args[0], host) ? dump_host(skb, dump, host) : 0;

		if (err)
			return err;
	}
	return 0;
}

static int set_keys(struct sk_buff *skb, struct genl_info *info)
{
	struct nlattr *given[] = { info->attrs[TBV_ATTR_KEY], info->attrs[TBV_ATTR_SECOND_KEY] };
	const u8 *keys[TBV_MAX_KEYS] = {};
	unsigned int count = 0;

	BUILD_BUG_ON(ARRAY_SIZE(given) != TBV_MAX_KEYS || TBV_GENL_KEY_SIZE != TBV_KEY_SIZE);
	for (unsigned int i = 0; i < ARRAY_SIZE(given); i++) {
		if (given[i])
			keys[count++] = nla_data(given[i]);
	}
	tbv_peers_set_keys(keys, count, nla_get_flag(info->attrs[TBV_ATTR_KEY_REQUIRED]));
	tbv_apple_follow_key();

	/* The request's memory is freed without being cleared. */
	for (unsigned int i = 0; i < ARRAY_SIZE(given); i++) {
		if (given[i])
			memzero_explicit(nla_data(given[i]), TBV_KEY_SIZE);
	}
	return 0;
}

static void write_echo_result(struct tbv_writer *writer, const struct tbv_echo_result *result)
{
	write_number(writer, "sent", result->sent);
	write_number(writer, "received", result->received);
	write_number(writer, "corrupt", result->corrupt);
	write_number(writer, "elapsed_ns", result->elapsed_ns);
	write_number(writer, "min_ns", result->min_ns);
	write_number(writer, "max_ns", result->max_ns);
	write_number(writer, "total_ns", result->total_ns);
}

static int echo(struct sk_buff *skb, struct genl_info *info)
{
	struct tbv_echo_request request;
	struct tbv_echo_result result;
	struct message message;
	struct tbv_peer *peer;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, TBV_ATTR_ADDRESS) ||
	    GENL_REQ_ATTR_CHECK(info, TBV_ATTR_ECHO_SIZE) ||
	    GENL_REQ_ATTR_CHECK(info, TBV_ATTR_ECHO_COUNT) ||
	    GENL_REQ_ATTR_CHECK(info, TBV_ATTR_ECHO_DEPTH))
		return -EINVAL;

	peer = tbv_peer_find(nla_data(info->attrs[TBV_ATTR_ADDRESS]));
	if (!peer) {
		GENL_SET_ERR_MSG(info, "no peer is up at that address");
		return -EHOSTUNREACH;
	}

	request.size = nla_get_u32(info->attrs[TBV_ATTR_ECHO_SIZE]);
	request.count = nla_get_u32(info->attrs[TBV_ATTR_ECHO_COUNT]);
	request.depth = nla_get_u32(info->attrs[TBV_ATTR_ECHO_DEPTH]);
	err = tbv_echo_run(peer, &request, &result);
	if (!err)
		err = begin_reply(&message, info);
	if (err)
		return err;

	write_echo_result(&message.writer, &result);
	return send_reply(&message, info);
}

static const struct netlink_range_validation echo_sizes = { TBV_ECHO_MIN_SIZE, TBV_ECHO_MAX_SIZE };
static const struct netlink_range_validation echo_counts = { 1, TBV_ECHO_MAX_COUNT };

static const struct nla_policy echo_policy[TBV_ATTR_END] = {
	[TBV_ATTR_ADDRESS] = NLA_POLICY_ETH_ADDR,
	[TBV_ATTR_ECHO_SIZE] = NLA_POLICY_FULL_RANGE(NLA_U32, &echo_sizes),
	[TBV_ATTR_ECHO_COUNT] = NLA_POLICY_FULL_RANGE(NLA_U32, &echo_counts),
	[TBV_ATTR_ECHO_DEPTH] = NLA_POLICY_RANGE(NLA_U32, 1, TBV_ECHO_MAX_DEPTH),
};

static const struct nla_policy keys_policy[TBV_ATTR_END] = {
	[TBV_ATTR_KEY] = NLA_POLICY_EXACT_LEN(TBV_GENL_KEY_SIZE),
	[TBV_ATTR_SECOND_KEY] = NLA_POLICY_EXACT_LEN(TBV_GENL_KEY_SIZE),
	[TBV_ATTR_KEY_REQUIRED] = { .type = NLA_FLAG },
};

static const struct genl_ops commands[] = {
	{ .cmd = TBV_CMD_GET_DEVICE, .doit = report_device },
	{ .cmd = TBV_CMD_GET_PEERS, .start = start_peers, .dumpit = dump_peers },
	{ .cmd = TBV_CMD_GET_CABLES, .dumpit = dump_cables },
	{ .cmd = TBV_CMD_GET_MACS, .dumpit = dump_macs },
	{ .cmd = TBV_CMD_ECHO, .doit = echo, .policy = echo_policy, .maxattr = TBV_ATTR_END - 1 },
	{ .cmd = TBV_CMD_GET_HOSTS, .dumpit = dump_map },
	{ .cmd = TBV_CMD_GET_LINKS, .dumpit = dump_map },
	{
		.cmd = TBV_CMD_SET_KEYS,
		.doit = set_keys,
		.policy = keys_policy,
		.maxattr = TBV_ATTR_END - 1,
		.flags = GENL_ADMIN_PERM,
	},
};

static struct genl_family family __ro_after_init = {
	.name = TBV_GENL_NAME,
	.version = TBV_GENL_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true, /* an echo run must not hold up other families */
	.ops = commands,
	.n_ops = ARRAY_SIZE(commands),
};

int tbv_netlink_init(void)
{
	return genl_register_family(&family);
}

void tbv_netlink_exit(void)
{
	genl_unregister_family(&family);
}
