/* SPDX-License-Identifier: GPL-2.0 */
/* Facts about this host, as records. None needs root. */
#ifndef TBVERBS_HOST_H
#define TBVERBS_HOST_H

#include <json.h>

/* Every release of this module has it, and the hellas-ai driver of the same name does not. */
#define OUR_PARAMETER "uc_rnr_budget_ms"
#define OTHER_PROVIDER "/etc/libibverbs.d/usb4_rdma.driver"

/* The kernel, the module's installation, the Thunderbolt bus and this user's limits. */
struct json_object *system_facts(void);

/* Adds the file that modprobe would load, its parameters, and the options that it would get. */
void add_modprobe_facts(struct json_object *host);

struct json_object *netdev_facts(const char *netdev);

/* Adds the peer's IP addresses, as far as this host knows them. */
void add_neighbour_facts(struct json_object *record, const char *netdev, const char *mac);

/* The RDMA device on that netdev, or NULL. */
struct json_object *rdma_facts(const char *netdev);

/* Adds whether this user can open that device. */
void add_access_facts(struct json_object *rdma);

#endif
