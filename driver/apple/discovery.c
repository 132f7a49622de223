// SPDX-License-Identifier: GPL-2.0
/* Follows Macs as they come and go, and offers them Apple's service. */
#include "driver/compat.h"
#include "driver/peer/peer.h"
#include "internal.h"

#define KEY_PREFIX "\xff\xff\xff\xff\xff\xff"

/* Taken from one Mac. Another Mac is known to accept it. */
static const uuid_t directory_uuid =
	UUID_INIT(0x49bf223e, 0xd4aa, 0x44d7, 0x87, 0x91, 0x50, 0x44, 0x5a, 0xc5, 0x2d, 0x5e);

/*
 * A Mac has the extra key too, and its meaning is unknown. The size is one whole piece of the
 * host's properties, so that it leaves the length of their last piece as it was.
 */
#define OFFER(name)                                                                             \
	{                                                                                       \
		.key = name, .uuid = &directory_uuid, .protocol_id = TBV_APPLE_PROTOCOL_ID,     \
		.protocol_revision = TBV_APPLE_PROTOCOL_REVISION, .extra_key = KEY_PREFIX "CA", \
		.words = 45                                                                     \
	}

/* Never a key that the far host chose: that could take the name of another driver's service. */
static struct tbv_tb_offer offers[] = { OFFER(KEY_PREFIX "AD"), OFFER("rdma") };

LIST_HEAD(tbv_apple_hosts);

/* Ordered, so that after a replug the new device gets the old one's name. It guards the offers. */
static struct workqueue_struct *device_queue;

static bool unloading; /* under tbv_tb_mutex */

static void log_guesses(struct tbv_apple_host *host)
{
	static const char *const guesses[] = {
		"a Mac takes a late offer of its service, under its own key, with a padding entry",
		"QPs after 0x900 are numbered by hop ID, and the two ends' numbers may differ",
		"a Mac's message spans as many frames as the receive, and never pauses for long",
		"stock thunderbolt-net can log in",
	};

	tbv_tb_log(notice, &host->tb, "found a Mac; this path has run only against a stand-in\n");
	for (unsigned int i = 0; i < ARRAY_SIZE(guesses); i++)
		tbv_tb_log(info, &host->tb, "guessed: %s\n", guesses[i]);
}

static void arrive(struct work_struct *work)
{
	struct tbv_apple_host *host = container_of(work, struct tbv_apple_host, arrival);
	int err;

	if (host->refused) {
		tbv_tb_log(notice, &host->tb,
			   "refusing a Mac, which cannot prove the cluster key\n");
		return;
	}
	log_guesses(host);
	tbv_credits_log_choice(host);
	err = tbv_tb_advertise(host->offer) ?:
		      tbv_adapter_add(&host->adapter, &tbv_apple_adapter_type);
	host->has_adapter = !err;
	if (!err)
		return;
	tbv_tb_log(err, &host->tb, "cannot make the Mac's RDMA device (%pe)\n", ERR_PTR(err));
	guard(mutex)(&tbv_tb_mutex);
	host->error = err;
}

static void depart(struct work_struct *work)
{
	struct tbv_apple_host *host = container_of(work, struct tbv_apple_host, departure);

	cancel_work_sync(&host->manager);
	scoped_guard(mutex, &tbv_tb_mutex)
		tbv_apple_rails_release(host);
	if (host->has_adapter)
		tbv_adapter_remove(&host->adapter);
	/* The last QPs may have queued it again. */
	cancel_work_sync(&host->manager);
	scoped_guard(mutex, &tbv_tb_mutex)
		tbv_tb_cable_del(&host->tb);
	kfree(host);
}

/* Each rail needs a ring pair and a hop ID, and thunderbolt-net one of each. */
static unsigned int count_rails(const struct tb_xdomain *xd)
{
	int hops = (int)xd->local_max_hopid - TBV_APPLE_FIRST_HOP + 1;
	int rings = (int)tbv_budget_total(xd->tb->nhi) - 1;

	return clamp(min(hops, rings), 0, TBV_APPLE_MAX_RAILS);
}

/* Another Linux host offers the service too, once it has a Mac of its own. */
static bool is_apple(struct tb_xdomain *xd)
{
	guard(mutex)(&xd->lock);
	return !xd->vendor_name || !strcmp(xd->vendor_name, "Apple Inc.");
}

static bool known(const struct tb_xdomain *xd)
{
	const struct tbv_apple_host *host;

	list_for_each_entry(host, &tbv_apple_hosts, node) {
		if (host->tb.xd == xd)
			return true;
	}
	return false;
}

static int service_appeared(struct tb_service *service)
{
	struct tb_xdomain *xd = tb_service_parent(service);
	struct tbv_apple_host *host;

	if (unloading || !is_apple(xd) || known(xd))
		return -ENODEV;
	host = kzalloc(sizeof(*host), GFP_KERNEL);
	if (!host)
		return -ENOMEM;

	tbv_tb_cable_add(&host->tb, xd, &tbv_apple_client);
	host->service = service;
	host->refused = tbv_peers_key_required();
	host->offer = &offers[!strcmp(service->key, offers[1].key)];
	host->found_at_us = ktime_to_us(ktime_get_boottime());
	host->speed_mbps = tbv_tb_speed_mbps(xd);
	host->vendor = tbv_nhi_vendor(xd->tb->nhi);
	host->rail_count = count_rails(xd);
	host->adapter.type = &tbv_apple_adapter_type;
	tbv_apple_rails_init(host);
	INIT_WORK(&host->arrival, arrive);
	INIT_WORK(&host->departure, depart);
	list_add_tail(&host->node, &tbv_apple_hosts);
	queue_work(device_queue, &host->arrival);
	return 0;
}

/*
 * The paths are left to the work item. The core may remove a service with its domain's lock held,
 * without marking the cable as pulled, and disabling a path takes that lock.
 */
static void lose(struct tbv_apple_host *host)
{
	list_del(&host->node);
	WRITE_ONCE(host->tb.gone, true);
	wake_up_all(&host->answered);
	queue_work(device_queue, &host->departure);
}

/* Each Mac that the change affects leaves and arrives again, as if it had been replugged. */
void tbv_apple_follow_key(void)
{
	struct tbv_apple_host *host, *next;

	guard(mutex)(&tbv_tb_mutex);
	list_for_each_entry_safe(host, next, &tbv_apple_hosts, node) {
		struct tb_service *service = host->service;

		if (host->refused == tbv_peers_key_required())
			continue;
		lose(host);
		if (service_appeared(service))
			dev_err(&service->dev, KBUILD_MODNAME ": lost a Mac; replug its cable\n");
	}
}

static void service_vanished(struct tb_service *service)
{
	struct tbv_apple_host *host;

	list_for_each_entry(host, &tbv_apple_hosts, node) {
		if (host->service == service) {
			lose(host);
			return;
		}
	}
}

static void cable_removed(struct tbv_tb_cable *cable)
{
	struct tbv_apple_host *host = container_of(cable, struct tbv_apple_host, tb);

	if (!cable->gone)
		lose(host);
	tbv_apple_rails_release(host);
}

const struct tbv_tb_client tbv_apple_client = {
	.protocol_id = TBV_APPLE_PROTOCOL_ID,
	.probe = service_appeared,
	.remove = service_vanished,
	.cable_removed = cable_removed,
	.set_power = tbv_apple_rails_set_power,
};

static int netdev_changed(struct notifier_block *notifier, unsigned long event, void *info)
{
	struct device *parent = netdev_notifier_info_to_dev(info)->dev.parent;
	struct tbv_apple_host *host;

	if (!parent || !tb_is_service(parent))
		return NOTIFY_DONE;
	guard(mutex)(&tbv_tb_mutex);
	list_for_each_entry(host, &tbv_apple_hosts, node)
		tbv_apple_rails_wake(host);
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_changed };

int tbv_apple_init(void)
{
	int err;

	device_queue = alloc_ordered_workqueue("tbv_apple", 0);
	if (!device_queue)
		return -ENOMEM;
	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		destroy_workqueue(device_queue);
	return err;
}

void tbv_apple_exit(void)
{
	struct tbv_apple_host *host, *next;

	scoped_guard(mutex, &tbv_tb_mutex) {
		unloading = true;
		list_for_each_entry_safe(host, next, &tbv_apple_hosts, node)
			lose(host);
	}
	unregister_netdevice_notifier(&netdev_notifier);
	destroy_workqueue(device_queue);
	for (unsigned int i = 0; i < ARRAY_SIZE(offers); i++)
		tbv_tb_withdraw(&offers[i]);
}
