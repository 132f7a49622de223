/* SPDX-License-Identifier: GPL-2.0 */
/* Facts about this host, as records. None needs root. */
#ifndef TBVERBS_HOST_H
#define TBVERBS_HOST_H

#include <json.h>

#include "output.h"

struct ibv_context;

/* Every release of this module has it, and the hellas-ai driver of the same name does not. */
#define OUR_PARAMETER "uc_rnr_budget_ms"
#define CONFIG_FILE "/etc/thunderbolt-ibverbs.conf"
#define LOADED_MODULE "/sys/module/thunderbolt_ibverbs"
#define CM_NODE "/dev/infiniband/rdma_cm"
#define OTHER_PROVIDER "/etc/libibverbs.d/usb4_rdma.driver"

/* The kernel, the module's files and key, the Thunderbolt bus and this user's limits. */
struct json_object *system_facts(void);

/* Adds the file that modprobe would load, its parameters, and the options that it would get. */
void add_modprobe_facts(struct json_object *host);

struct json_object *netdev_facts(const char *netdev);

/*
 * Adds "addresses" to a host that has its "netdev" and "rdma": the IPv4 addresses on the netdev and
 * above it, but for those of a bridge's port. Adds the netdev's "bridge" and "ipv6" too.
 */
void add_address_facts(struct json_object *host);

/* The best of those addresses that is on an interface that is up, or NULL. */
struct json_object *usable_address(struct json_object *host);

/* The modified EUI-64 address, which is also that host's GID 0. Empty for a bad MAC address. */
struct phrase link_local_address(const char *mac);

/* Adds that address of a peer's as "ipv6", with the netdev as its scope. */
void add_link_local(struct json_object *record, const char *netdev, const char *mac);

/* The IPv4 addresses at which ARP has found that MAC address, as a list of texts. */
struct json_object *arp_addresses(const char *netdev, const char *mac);

/* The RDMA device on that netdev, or NULL. */
struct json_object *rdma_facts(const char *netdev);

/* Adds whether this user can open that device, and rdma_cm. */
void add_access_facts(struct json_object *rdma);
bool device_opens(struct json_object *rdma);

/* NULL with errno if it fails, which is ENODEV if libibverbs does not list the device. */
struct ibv_context *open_device(const char *name);

/* Adds "users": the programs that may be holding one of its GIDs. */
void add_user_facts(struct json_object *rdma);

#endif
