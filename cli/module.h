/* SPDX-License-Identifier: GPL-2.0 */
/* Asks the kernel module, over generic netlink. */
#ifndef TBVERBS_MODULE_H
#define TBVERBS_MODULE_H

#include <json.h>
#include <stdbool.h>

struct keys;

bool module_answers(void);

/* These exit with a message if the module does not answer. */
struct json_object *module_device(void);
struct json_object *module_peers(void);
struct json_object *module_cables(void);
struct json_object *module_macs(void);

/* These two need a module that can relay. */
struct json_object *module_hosts(void);
struct json_object *module_links(void);

void module_set_keys(const struct keys *keys);

/* One run of echoes to a MAC address, with its size added. NULL if that peer is not up. */
struct json_object *module_echo(const char *address, unsigned int size, unsigned int count,
				unsigned int depth);

#endif
