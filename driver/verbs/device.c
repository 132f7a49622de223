// SPDX-License-Identifier: GPL-2.0
/*
 * The RDMA device's registration. It has rdma_rxe's driver ID, so unloading that
 * module unregisters it too; a new device then takes its place.
 */
#include <linux/module.h>

#include "abi.h"
#include "device.h"
#include "events.h"
#include "ops.h"
#include "port.h"
#include "qp_table.h"

/* Lets rdma_rxe finish its walk over the devices, which would remove the new one too. */
#define REPLACE_DELAY (HZ / 10)
#define RETRY_DELAY (5 * HZ)

struct tbv_verbs_device {
	struct ib_device ib;
};

static void replace_device(struct work_struct *work);

static DECLARE_DELAYED_WORK(replacement, replace_device);

/* Holds a reference. Only loading, unloading and the replacement use it, never at once. */
static struct ib_device *registered;

static void tbv_dealloc_driver(struct ib_device *device)
{
	queue_delayed_work(system_long_wq, &replacement, REPLACE_DELAY);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.dealloc_driver = tbv_dealloc_driver,
};

static const struct ib_device_ops *const all_ops[] = {
	&device_ops,  &tbv_abi_ops,	  &tbv_ah_ops,	  &tbv_caps_ops, &tbv_cq_ops,
	&tbv_mr_ops,  &tbv_multicast_ops, &tbv_mw_ops,	  &tbv_pd_ops,	 &tbv_port_ops,
	&tbv_qp_ops,  &tbv_qp_state_ops,  &tbv_queue_ops, &tbv_recv_ops, &tbv_send_ops,
	&tbv_srq_ops, &tbv_stats_ops,
};

static int add_device(void)
{
	struct tbv_verbs_device *ours = ib_alloc_device(tbv_verbs_device, ib);
	struct ib_device *device;
	int err;

	if (!ours)
		return -ENOMEM;

	device = &ours->ib;
	device->node_type = RDMA_NODE_IB_CA;
	device->phys_port_cnt = 1;
	device->num_comp_vectors = num_possible_cpus();
	device->uverbs_cmd_mask |= TBV_ABI_COMMANDS;
	strscpy(device->node_desc, "RDMA over Thunderbolt");
	tbv_port_set_guid(device);
	for (unsigned int i = 0; i < ARRAY_SIZE(all_ops); i++)
		ib_set_device_ops(device, all_ops[i]);

	get_device(&device->dev);
	/* With no DMA device, the addresses that kernel users post are pointers. */
	err = ib_register_device(device, "tbv%d", NULL);
	if (err) {
		ib_dealloc_device(device);
		put_device(&device->dev);
		return err;
	}
	registered = device;
	tbv_port_follow(device);
	return 0;
}

static void remove_device(void)
{
	if (!registered)
		return;
	tbv_port_follow(NULL);
	/* If rdma_rxe came first, this only waits for it. */
	ib_unregister_device(registered);
	put_device(&registered->dev);
	registered = NULL;
}

static void replace_device(struct work_struct *work)
{
	int err;

	remove_device();
	err = add_device();
	if (err) {
		pr_err("cannot register the RDMA device again: %pe\n", ERR_PTR(err));
		mod_delayed_work(system_long_wq, &replacement, RETRY_DELAY);
		return;
	}
	ibdev_info(registered, "registered again, because unloading rdma_rxe removed it\n");
}

static int watch_device(struct ib_device *device)
{
	return device->ops.owner == THIS_MODULE ? 0 : -EOPNOTSUPP;
}

/* A program that only polls would never learn that its device has gone. */
static void device_leaving(struct ib_device *device, void *data)
{
	tbv_qp_table_fail_users();
}

/* Clients are told in reverse order, so this one hears before uverbs destroys the queues. */
static struct ib_client removal_watcher = {
	.name = KBUILD_MODNAME,
	.add = watch_device,
	.remove = device_leaving,
};

int tbv_verbs_init(void)
{
	int err;

	err = tbv_events_init();
	if (err)
		return err;
	err = tbv_port_init();
	if (err)
		goto exit_events;
	err = ib_register_client(&removal_watcher);
	if (err)
		goto exit_port;

	disable_delayed_work(&replacement);
	err = add_device();
	if (err)
		goto unregister_client;
	enable_delayed_work(&replacement);
	/* rdma_rxe may have removed the device while it could not be replaced. */
	if (ib_device_try_get(registered))
		ib_device_put(registered);
	else
		tbv_dealloc_driver(registered);
	return 0;

unregister_client:
	ib_unregister_client(&removal_watcher);
exit_port:
	tbv_port_exit();
exit_events:
	tbv_events_exit();
	return err;
}

void tbv_verbs_exit(void)
{
	disable_delayed_work_sync(&replacement);
	remove_device();
	ib_unregister_client(&removal_watcher);
	tbv_port_exit();
	tbv_events_exit();
}
