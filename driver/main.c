// SPDX-License-Identifier: GPL-2.0
/* The module's parameters, and the order in which its parts start and stop. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "driver/peer/peer.h"
#include "driver/apple/apple.h"
#include "driver/net/net.h"
#include "driver/report/report.h"
#include "driver/verbs/device.h"

#define CREATE_TRACE_POINTS
#include "engine/trace.h"

#define TBV_HOUR_MS (3600 * 1000)

static struct tbv_settings settings = {
	.rx_supp_poll = -1,
	.poll_thread = -1,
	.peer_timeout_ms = 10000,
	.busy_poll = true,
	.relay = true,
};

struct tbv_range {
	int *value;
	int min;
	int max;
};

/* param_set_uint_minmax() would refuse -1, and read a value with a leading zero as octal. */
static int set_in_range(const char *text, const struct kernel_param *parameter)
{
	const struct tbv_range *range = parameter->arg;
	int value;

	if (kstrtoint(text, 10, &value) || value < range->min || value > range->max) {
		pr_err("%s must be a number from %d to %d\n", parameter->name, range->min,
		       range->max);
		return -EINVAL;
	}
	*range->value = value;
	tbv_peers_configure(&settings);
	return 0;
}

static int get_in_range(char *text, const struct kernel_param *parameter)
{
	const struct tbv_range *range = parameter->arg;

	return sysfs_emit(text, "%d\n", *range->value);
}

static const struct kernel_param_ops range_ops = {
	.set = set_in_range,
	.get = get_in_range,
};

static int set_switch(const char *text, const struct kernel_param *parameter)
{
	int err = param_set_bool(text, parameter);

	if (!err)
		tbv_peers_configure(&settings);
	return err;
}

static const struct kernel_param_ops switch_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_switch,
	.get = param_get_bool,
};

static struct tbv_range rx_supp_poll = { &settings.rx_supp_poll, -1, 1 };
module_param_cb(rx_supp_poll, &range_ops, &rx_supp_poll, 0644);
MODULE_PARM_DESC(rx_supp_poll, "Poll active rings by timer: -1 auto (default), 0 off, 1 on");

module_param_cb(e2e, &switch_ops, &settings.e2e, 0644);
MODULE_PARM_DESC(e2e, "Use hardware flow control if the far end asks for it too (default 0)");

module_param_cb(busy_poll, &switch_ops, &settings.busy_poll, 0644);
MODULE_PARM_DESC(busy_poll, "Spin briefly for frames, in a thread or in a send (default 1)");

static struct tbv_range poll_thread = { &settings.poll_thread, -1, 1 };
module_param_cb(poll_thread, &range_ops, &poll_thread, 0644);
MODULE_PARM_DESC(poll_thread, "Spin in a thread: -1 with 4 or more CPUs (default), 0 off, 1 on");

module_param_named(ring_batching, tbv_ring_batching, bool, 0644);
MODULE_PARM_DESC(ring_batching, "Post and reap frames in batches (default 1)");

static struct tbv_range rails = { &settings.rails, 0, TBV_CABLE_RAILS };
module_param_cb(rails, &range_ops, &rails, 0644);
MODULE_PARM_DESC(rails, "Ring pairs for each cable, up to 4 (default 0: all that can be spared)");

static struct tbv_range peer_timeout_ms = { &settings.peer_timeout_ms, 2000, TBV_HOUR_MS };
module_param_cb(peer_timeout_ms, &range_ops, &peer_timeout_ms, 0644);
MODULE_PARM_DESC(peer_timeout_ms, "Silence after which a peer is dead (default 10000)");

static struct tbv_range uc_rnr_budget_ms = { &settings.uc_rnr_budget_ms, 0, TBV_HOUR_MS };
module_param_cb(uc_rnr_budget_ms, &range_ops, &uc_rnr_budget_ms, 0644);
MODULE_PARM_DESC(uc_rnr_budget_ms,
		 "How long a UC message waits for a receive (default 0: no limit)");

module_param_cb(relay, &switch_ops, &settings.relay, 0644);
MODULE_PARM_DESC(relay, "Reach distant hosts through neighbours, and relay for them (default 1)");

/* Only a load sets it. The key itself comes later, by netlink, and may lift the requirement. */
static int set_require_key(const char *text, const struct kernel_param *parameter)
{
	bool required = true;

	if (text && kstrtobool(text, &required))
		return -EINVAL;
	tbv_peers_set_keys(NULL, 0, required);
	return 0;
}

static int get_require_key(char *text, const struct kernel_param *parameter)
{
	return sysfs_emit(text, "%c\n", tbv_peers_key_required() ? 'Y' : 'N');
}

static const struct kernel_param_ops require_key_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_require_key,
	.get = get_require_key,
};

module_param_cb(require_key, &require_key_ops, NULL, 0444);
MODULE_PARM_DESC(require_key, "Admit no host until the cluster's key is loaded (default 0)");

static const struct tbv_tb_client *const clients[] = { &tbv_peer_client, &tbv_apple_client, NULL };

/* The devices go first, while the streams can still carry their QPs' last records. */
static void stop_devices_and_cables(void)
{
	tbv_apple_exit();
	tbv_verbs_exit();
	tbv_peers_leave();
	tbv_tb_exit();
}

static int __init tbv_init(void)
{
	int err;

	tbv_peers_configure(&settings);
	err = tbv_net_init(&tbv_verbs_net_ops);
	if (err)
		return err;
	err = tbv_peers_init(&tbv_net_peer_ops, tbv_net_device()->dev_addr);
	if (err)
		goto exit_net;
	err = tbv_verbs_init();
	if (err)
		goto stop_peers;
	err = tbv_apple_init();
	if (err)
		goto exit_verbs;
	err = tbv_tb_init(clients);
	if (err)
		goto exit_apple;
	err = tbv_peers_start() ?: tbv_netlink_init();
	if (err) {
		stop_devices_and_cables();
		goto stop_peers;
	}
	tbv_debugfs_init();
	return 0;

exit_apple:
	tbv_apple_exit();
exit_verbs:
	tbv_verbs_exit();
stop_peers:
	tbv_peers_stop();
exit_net:
	tbv_net_exit();
	tbv_peers_exit();
	return err;
}
module_init(tbv_init);

static void __exit tbv_exit(void)
{
	tbv_debugfs_exit();
	tbv_netlink_exit();
	stop_devices_and_cables();
	tbv_peers_stop();
	tbv_net_exit();
	tbv_peers_exit();
}
module_exit(tbv_exit);

MODULE_DESCRIPTION("RDMA over a Thunderbolt or USB4 cable");
MODULE_LICENSE("GPL");
MODULE_SOFTDEP("pre: ib_uverbs");
