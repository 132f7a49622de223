/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The module's generic netlink family. Only TBV_CMD_SET_KEYS needs privilege.
 *
 * An answer is a list of named fields, the same that debugfs shows, so a reader
 * needs no table of its own and a newer module can add to them.
 */
#ifndef TBV_NETLINK_H
#define TBV_NETLINK_H

#define TBV_GENL_NAME "tbverbs"
#define TBV_GENL_VERSION 1

/* No message is longer. */
#define TBV_GENL_MESSAGE_SIZE 16000

#define TBV_GENL_KEY_SIZE 32

#define TBV_ECHO_MIN_SIZE 8
#define TBV_ECHO_MAX_SIZE 65536
#define TBV_ECHO_MAX_COUNT 65536
#define TBV_ECHO_MAX_DEPTH 32

enum tbv_command {
	TBV_CMD_UNSPEC,
	TBV_CMD_GET_DEVICE,
	TBV_CMD_GET_PEERS, /* a dump: one message for each peer */
	TBV_CMD_GET_CABLES, /* a dump: one message for each cable */
	TBV_CMD_ECHO, /* needs the address and the three echo attributes */
	TBV_CMD_GET_MACS, /* a dump: one message for each Mac */
	TBV_CMD_GET_HOSTS, /* a dump: one message for each host in the map */
	TBV_CMD_GET_LINKS, /* a dump: one message for each cable that one of those lists */
	TBV_CMD_SET_KEYS, /* replaces all three key attributes; those left out are cleared */
};

enum tbv_attribute {
	TBV_ATTR_UNSPEC,
	TBV_ATTR_PAD,
	TBV_ATTR_FIELD, /* nested: a name, then a number or a text */
	TBV_ATTR_NAME, /* string */
	TBV_ATTR_NUMBER, /* u64 */
	TBV_ATTR_TEXT, /* string */
	TBV_ATTR_RAIL, /* nested: the fields of one of a peer's rails */
	TBV_ATTR_ADDRESS, /* the peer's MAC address, six bytes */
	TBV_ATTR_ECHO_SIZE, /* u32: bytes */
	TBV_ATTR_ECHO_COUNT, /* u32 */
	TBV_ATTR_ECHO_DEPTH, /* u32: how many may be unanswered */
	TBV_ATTR_KEY, /* TBV_GENL_KEY_SIZE bytes. No command gives a key back. */
	TBV_ATTR_SECOND_KEY, /* the same, while the cluster changes its key */
	TBV_ATTR_KEY_REQUIRED, /* flag: refuse a host that proves neither */
	TBV_ATTR_END,
};

#endif
