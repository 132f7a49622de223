// SPDX-License-Identifier: GPL-2.0
/*
 * An RDMA device's registration. It has rdma_rxe's driver ID, so unloading that
 * module unregisters it too; a new device then takes its place.
 */
#include <linux/module.h>

#include "abi.h"
#include "adapter.h"
#include "ops.h"
#include "port.h"

/* Lets rdma_rxe finish its walk over the devices, which would remove the new one too. */
#define REPLACE_DELAY (HZ / 10)
#define RETRY_DELAY (5 * HZ)

/* RCCL needs each device to have a parent, and udev would rename one whose parent is PCI. */
static struct device *parent;

static void replace_soon(struct ib_device *device)
{
	queue_delayed_work(system_long_wq, &tbv_adapter_of(device)->replacement, REPLACE_DELAY);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.dealloc_driver = replace_soon,
};

static const struct ib_device_ops *const common_ops[] = {
	&device_ops, &tbv_abi_ops,	&tbv_cq_ops,	&tbv_mr_ops,   &tbv_pd_ops,   &tbv_port_ops,
	&tbv_qp_ops, &tbv_qp_state_ops, &tbv_queue_ops, &tbv_recv_ops, &tbv_send_ops, NULL,
};

static void set_ops(struct ib_device *device, const struct ib_device_ops *const *ops)
{
	for (; *ops; ops++)
		ib_set_device_ops(device, *ops);
}

static int add_device(struct tbv_adapter *adapter)
{
	struct tbv_verbs_device *ours = ib_alloc_device(tbv_verbs_device, ib);
	struct ib_device *device;
	int err;

	if (!ours)
		return -ENOMEM;

	ours->adapter = adapter;
	device = &ours->ib;
	device->dev.parent = parent;
	device->node_type = RDMA_NODE_IB_CA;
	device->phys_port_cnt = 1;
	device->num_comp_vectors = num_possible_cpus();
	device->uverbs_cmd_mask |= TBV_ABI_COMMANDS;
	strscpy(device->node_desc, adapter->type->description);
	tbv_port_set_guid(device);
	set_ops(device, common_ops);
	set_ops(device, adapter->type->ops);

	get_device(&device->dev);
	/* With no DMA device, the addresses that kernel users post are pointers. */
	err = ib_register_device(device, adapter->type->name, NULL);
	if (err) {
		ib_dealloc_device(device);
		put_device(&device->dev);
		return err;
	}
	adapter->registered = device;
	tbv_port_follow(device);
	return 0;
}

static void remove_device(struct tbv_adapter *adapter)
{
	if (!adapter->registered)
		return;
	tbv_port_unfollow(adapter->registered);
	/* If rdma_rxe came first, this only waits for it. */
	ib_unregister_device(adapter->registered);
	put_device(&adapter->registered->dev);
	adapter->registered = NULL;
}

static void replace_device(struct work_struct *work)
{
	struct tbv_adapter *adapter = container_of(work, struct tbv_adapter, replacement.work);
	int err;

	remove_device(adapter);
	err = add_device(adapter);
	if (err) {
		pr_err("cannot register the RDMA device again: %pe\n", ERR_PTR(err));
		mod_delayed_work(system_long_wq, &adapter->replacement, RETRY_DELAY);
		return;
	}
	ibdev_info(adapter->registered,
		   "registered again, because unloading rdma_rxe removed it\n");
}

int tbv_adapter_add(struct tbv_adapter *adapter, const struct tbv_adapter_type *type)
{
	int err;

	adapter->type = type;
	INIT_DELAYED_WORK(&adapter->replacement, replace_device);
	disable_delayed_work(&adapter->replacement);
	err = add_device(adapter);
	if (err)
		return err;
	enable_delayed_work(&adapter->replacement);
	/* rdma_rxe may have removed the device while it could not be replaced. */
	if (ib_device_try_get(adapter->registered))
		ib_device_put(adapter->registered);
	else
		replace_soon(adapter->registered);
	return 0;
}

void tbv_adapter_remove(struct tbv_adapter *adapter)
{
	disable_delayed_work_sync(&adapter->replacement);
	remove_device(adapter);
}

static int watch_device(struct ib_device *device)
{
	return device->ops.owner == THIS_MODULE ? 0 : -EOPNOTSUPP;
}

/* Gives programs their events, which uverbs discards when it destroys the QPs. */
static void device_leaving(struct ib_device *device, void *data)
{
	struct tbv_adapter *adapter = tbv_adapter_of(device);

	adapter->type->fail_users(adapter);
}

/* Clients are told in reverse order, so this one hears first if ib_uverbs was loaded first. */
static struct ib_client removal_watcher = {
	.name = KBUILD_MODNAME,
	.add = watch_device,
	.remove = device_leaving,
	.no_kverbs_req = true,
};

int tbv_adapters_init(void)
{
	int err;

	parent = root_device_register(KBUILD_MODNAME);
	if (IS_ERR(parent))
		return PTR_ERR(parent);
	err = ib_register_client(&removal_watcher);
	if (err)
		root_device_unregister(parent);
	return err;
}

void tbv_adapters_exit(void)
{
	ib_unregister_client(&removal_watcher);
	root_device_unregister(parent);
}
