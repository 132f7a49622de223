// SPDX-License-Identifier: GPL-2.0
/*
 * Registers RDMA devices, with the verbs that they all have. A device has rdma_rxe's driver ID, so
 * unloading that module unregisters it too. A new device then takes its place.
 */
#include <linux/module.h>

#include "verbs.h"

/* Lets rdma_rxe finish its walk over the devices, which would remove the new one too. */
#define REPLACE_DELAY (HZ / 10)
#define RETRY_DELAY (5 * HZ)

/* Programs take 0 for a broken device, and tune themselves for the vendors that they know. */
#define NO_VENDOR 0xffffff

/* RCCL needs each device to have a parent, and udev would rename one whose parent is PCI. */
static struct device *parent;

static struct tbv_adapter native;
static atomic_t pd_count;

static void replace_soon(struct ib_device *device)
{
	queue_delayed_work(system_long_wq, &tbv_adapter_of(device)->replacement, REPLACE_DELAY);
}

int tbv_query_common(struct ib_device *device, struct ib_device_attr *attr, struct ib_udata *udata)
{
	if (udata && udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;

	attr->vendor_id = NO_VENDOR;
	attr->sys_image_guid = device->node_guid;
	attr->page_size_cap = SZ_4K | PAGE_SIZE;
	attr->device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID;
	attr->max_qp_wr = TBV_MAX_WRS;
	attr->max_send_sge = tbv_adapter_of(device)->type->max_sges;
	attr->max_recv_sge = attr->max_send_sge;
	attr->max_cq = TBV_MAX_CQS;
	attr->max_cqe = TBV_MAX_CQES;
	attr->max_pd = TBV_MAX_PDS;
	attr->max_mr = TBV_MAX_MRS;
	attr->max_mr_size = TBV_MAX_MR_SIZE;
	attr->max_pkeys = 1;
	return 0;
}

/* A protection domain is known by its address alone. */
static int tbv_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return tbv_quota_take(&pd_count, TBV_MAX_PDS) ? 0 : -ENOMEM;
}

static int tbv_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	atomic_dec(&pd_count);
	return 0;
}

static const struct ib_device_ops common_ops = {
	.alloc_pd = tbv_alloc_pd,
	.alloc_ucontext = tbv_alloc_ucontext,
	.create_cq = tbv_create_cq,
	.create_qp = tbv_create_qp,
	.dealloc_driver = replace_soon,
	.dealloc_pd = tbv_dealloc_pd,
	.dealloc_ucontext = tbv_end_ucontext,
	.dereg_mr = tbv_dereg_mr,
	.destroy_cq = tbv_destroy_cq,
	.destroy_qp = tbv_destroy_qp,
	/* Without this, removing the device would wait for every program to close it. */
	.disassociate_ucontext = tbv_end_ucontext,
	.driver_id = TBV_ABI_DRIVER_ID,
	.get_link_layer = tbv_get_link_layer,
	.get_netdev = tbv_get_netdev,
	.get_port_immutable = tbv_get_port_immutable,
	.mmap = tbv_mmap,
	.mmap_free = tbv_mmap_free,
	.modify_qp = tbv_modify_qp,
	.owner = THIS_MODULE,
	.poll_cq = tbv_poll_cq,
	.post_recv = tbv_post_recv,
	.post_send = tbv_post_send,
	.process_mad = tbv_process_mad,
	.query_pkey = tbv_query_pkey,
	.query_port = tbv_query_port,
	.query_qp = tbv_query_qp,
	.reg_user_mr = tbv_reg_user_mr,
	.req_notify_cq = tbv_req_notify_cq,
	.resize_user_cq = tbv_resize_cq,
	.uverbs_abi_ver = TBV_ABI_VERSION,

	INIT_RDMA_OBJ_SIZE(ib_cq, tbv_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, tbv_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, tbv_verbs_qp, ib),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, tbv_ucontext, ib),
};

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
	ib_set_device_ops(device, &common_ops);
	ib_set_device_ops(device, adapter->type->ops);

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

static int devices_init(void)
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

static void devices_exit(void)
{
	ib_unregister_client(&removal_watcher);
	root_device_unregister(parent);
}

int tbv_verbs_init(void)
{
	int err;

	err = tbv_events_init();
	if (err)
		return err;
	err = tbv_port_init();
	if (err)
		goto exit_events;
	err = devices_init();
	if (err)
		goto exit_port;
	err = tbv_adapter_add(&native, &tbv_native_adapter_type);
	if (err)
		goto exit_devices;
	return 0;

exit_devices:
	devices_exit();
exit_port:
	tbv_port_exit();
exit_events:
	tbv_events_exit();
	return err;
}

void tbv_verbs_exit(void)
{
	tbv_adapter_remove(&native);
	devices_exit();
	tbv_port_exit();
	tbv_events_exit();
}
