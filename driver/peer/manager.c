// SPDX-License-Identifier: GPL-2.0
/*
 * The manager: the one work item that does the peers' slow work, and follows this host's settings,
 * sleep and shutdown.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/iopoll.h>
#include <linux/random.h>
#include <linux/utsname.h>
#include <linux/workqueue.h>

#include "internal.h"

#define DRAIN_US (500 * USEC_PER_MSEC)

enum mode {
	LOADING, /* it holds no rings */
	RUNNING,
	SUSPENDED, /* it holds no rings. A stream survives a sleep shorter than its timeout. */
	LEAVING, /* the same for good, and it ends every stream first */
};

static void manage(struct work_struct *work);

struct tbv_host tbv_this_host = { .window = TBV_MAX_WINDOW, .port_down = true };
struct tbv_settings tbv_settings;
bool tbv_busy_poll_enabled;
int tbv_poll_thread_setting;
const struct tbv_peer_ops *tbv_peer_ops;

static DECLARE_DELAYED_WORK(manager, manage);
static enum mode mode; /* under tbv_tb_mutex */
static u32 speed_mbps; /* only the manager writes it */

/*
 * Without this directory a host's properties take 29 to 46 words, by kernel and host name, and 25
 * more with thunderbolt-net. With it they take 93 to 135, which is just within three pieces.
 */
static struct tbv_tb_offer offer = {
	.key = TBV_SERVICE_KEY,
	.uuid = &tbv_protocol_uuid,
	.protocol_id = TBV_SERVICE_ID,
	/* This never changes. HELLOs agree on a wire version, so both ends can name a mismatch. */
	.protocol_revision = 1,
	.words = 64,
};

u64 tbv_env_random(void)
{
	return get_random_u64();
}

void tbv_env_stream_changed(struct tbv_stream *stream)
{
	tbv_manager_wake();
}

u32 tbv_peers_speed_mbps(void)
{
	return READ_ONCE(speed_mbps);
}

void tbv_manager_announce(void)
{
	struct tbv_cable *cable;

	lockdep_assert_held(&tbv_tb_mutex);
	tbv_for_each_cable(cable) {
		guard(tbv_cable)(cable);
		tbv_handshake_host_changed(&cable->handshake, ktime_get_ns());
	}
	/* A load that is given a bad parameter fails with no chance to cancel the work. */
	if (mode != LOADING)
		tbv_manager_wake();
}

void tbv_peers_configure(const struct tbv_settings *settings)
{
	guard(mutex)(&tbv_tb_mutex);
	tbv_settings = *settings;
	WRITE_ONCE(tbv_this_host.peer_timeout_ms, settings->peer_timeout_ms);
	WRITE_ONCE(tbv_this_host.uc_rnr_budget_ms, settings->uc_rnr_budget_ms);
	WRITE_ONCE(tbv_this_host.supplemental_poll, settings->rx_supp_poll != 0);
	WRITE_ONCE(tbv_this_host.e2e, settings->e2e);
	WRITE_ONCE(tbv_this_host.relays, settings->relay);
	WRITE_ONCE(tbv_busy_poll_enabled, settings->busy_poll);
	WRITE_ONCE(tbv_poll_thread_setting,
		   settings->busy_poll && settings->rx_supp_poll ? settings->poll_thread : 0);
	tbv_manager_announce();
}

void tbv_peers_set_address(const u8 *mac)
{
	struct tbv_peer *self;

	guard(mutex)(&tbv_tb_mutex);
	memcpy(tbv_this_host.mac, mac, ETH_ALEN);
	self = tbv_peer_next(NULL);
	if (self) {
		spin_lock_irq(tbv_peer_lock(self));
		memcpy(self->stream.mac, mac, ETH_ALEN);
		spin_unlock_irq(tbv_peer_lock(self));
	}
	tbv_manager_announce();
}

void tbv_peers_set_port_down(bool down)
{
	guard(mutex)(&tbv_tb_mutex);
	WRITE_ONCE(tbv_this_host.port_down, down);
	tbv_manager_announce();
}

static void follow_host_name(void)
{
	char name[TBV_NAME_SIZE];

	strscpy_pad(name, init_utsname()->nodename, sizeof(name));
	if (!memcmp(name, tbv_this_host.name, sizeof(name)))
		return;
	memcpy(tbv_this_host.name, name, sizeof(name));
	tbv_manager_announce();
}

static u64 run_cable(struct tbv_cable *cable)
{
	u64 next = tbv_rails_update(cable);

	cable->handshake.speed_mbps = tbv_tb_speed_mbps(cable->tb.xd);
	next = min(next, tbv_recovery_update(cable));
	next = min(next, tbv_cable_send_hellos(cable));
	if (tbv_cable_peer(cable))
		tbv_peer_doorbell(tbv_cable_peer(cable));
	return next;
}

static u64 run_cables(void)
{
	struct tbv_cable *cable;
	u64 next = TBV_NEVER;

	tbv_cables_receive_hellos(false);
	/* The mutex is dropped on the way, but only this work item takes a cable off the list. */
	tbv_for_each_cable(cable) {
		/* The core tells each driver in turn, and another may take seconds over it. */
		if (!cable->tb.gone && !tbv_tb_plugged(&cable->tb))
			tbv_cable_release(cable);
		tbv_cable_check_driver(cable);
		next = min(next, tbv_cable_check_key(cable));
		if (!cable->tb.gone)
			next = min(next, run_cable(cable));
	}
	return next;
}

static void end_streams(void)
{
	struct tbv_peer *peer;
	struct tbv_cable *cable;

	tbv_for_each_peer(peer) {
		spin_lock_irq(tbv_peer_lock(peer));
		if (!peer->stream.loopback && peer->stream.state != TBV_STREAM_DOWN)
			tbv_stream_end(&peer->stream);
		spin_unlock_irq(tbv_peer_lock(peer));
		/* If it has many QPs, its timer fails the rest. */
		tbv_peer_doorbell(peer);
	}
	tbv_for_each_cable(cable) {
		scoped_guard(tbv_cable, cable)
			tbv_handshake_close(&cable->handshake);
		tbv_cable_send_hellos(cable);
	}
}

static void release_rings(void)
{
	struct tbv_cable *cable;

	tbv_for_each_cable(cable) {
		tbv_rails_stop(cable);
		tbv_rails_release(cable);
		/* A sleeping host does not see its cable being moved. */
		tbv_auth_forget(&cable->auth);
	}
}

static void free_gone_cables(void)
{
	struct tbv_cable *cable, *next;

	list_for_each_entry_safe(cable, next, &tbv_cables, node) {
		if (!cable->tb.gone)
			continue;
		list_del(&cable->node);
		tbv_tb_cable_del(&cable->tb);
		kfree(cable);
	}
}

/* True if the peer is up. A stream can end and the next begin between two looks. */
static bool report_peer(struct tbv_peer_io *io)
{
	char name[TBV_NAME_SIZE];
	u8 mac[ETH_ALEN];
	u64 bind;

	spin_lock_irq(&io->lock);
	bind = io->peer.stream.state == TBV_STREAM_UP ? io->peer.stream.ours : 0;
	memcpy(name, io->peer.stream.name, sizeof(name));
	memcpy(mac, io->peer.stream.mac, sizeof(mac));
	spin_unlock_irq(&io->lock);

	if (bind != io->reported_bind && io->reported_bind)
		pr_info_ratelimited("peer %s is down\n", name);
	if (bind != io->reported_bind && bind) {
		pr_info_ratelimited("peer %s is up, at %pM\n", name, mac);
		tbv_peer_ops->peer_up(&io->peer);
	}
	io->reported_bind = bind;
	return bind;
}

static u32 survey_peers(void)
{
	struct tbv_peer *peer;
	bool any_up = false;
	u32 fastest = 0;

	tbv_for_each_peer(peer) {
		if (peer->stream.loopback || !report_peer(tbv_io_of(peer)))
			continue;
		any_up = true;
		fastest = max(fastest, tbv_status_peer_speed(peer));
	}
	/* With its cables pulled, a peer stays up until its timeout, at the last speed. */
	return fastest ?: any_up ? max(speed_mbps, 1U) : 0;
}

static void sleep_until(u64 at)
{
	u64 now = ktime_get_ns();

	if (at != TBV_NEVER)
		queue_delayed_work(system_long_wq, &manager,
				   at > now ? nsecs_to_jiffies(at - now) + 1 : 0);
}

static void manage(struct work_struct *work)
{
	u64 next = TBV_NEVER;
	u32 speed;

	mutex_lock(&tbv_tb_mutex);
	follow_host_name();
	if (mode == LEAVING)
		end_streams();
	if (mode == RUNNING)
		next = run_cables();
	else
		release_rings();
	free_gone_cables();
	sleep_until(min(next, tbv_mesh_update(&tbv_mesh, ktime_get_ns())));
	speed = survey_peers();
	mutex_unlock(&tbv_tb_mutex);

	if (speed == speed_mbps)
		return;
	WRITE_ONCE(speed_mbps, speed);
	tbv_peer_ops->speed_changed(speed);
}

void tbv_manager_wake(void)
{
	mod_delayed_work(system_long_wq, &manager, 0);
}

void tbv_manager_budget_changed(bool wait)
{
	tbv_manager_wake();
	if (wait)
		flush_delayed_work(&manager);
}

/* Returns after a whole pass in that mode. */
static void set_mode(enum mode new_mode)
{
	scoped_guard(mutex, &tbv_tb_mutex) {
		if (mode != LEAVING)
			mode = new_mode;
	}
	tbv_manager_wake();
	flush_delayed_work(&manager);
}

static bool drained(void)
{
	struct tbv_peer *peer;
	bool quiet = true;

	tbv_for_each_peer(peer) {
		spin_lock_irq(tbv_peer_lock(peer));
		quiet &= peer->stream.state != TBV_STREAM_UP || tbv_peer_quiet(peer);
		spin_unlock_irq(tbv_peer_lock(peer));
	}
	return quiet;
}

static void drain(void)
{
	bool done;

	read_poll_timeout(drained, done, done, USEC_PER_MSEC, DRAIN_US, false);
}

/* Ends every stream, and sees that the peers know before their hops close. */
static void leave(void)
{
	/* What is still unacknowledged after this ends with the stream. */
	drain();
	/* Distant hosts hear of it through the neighbours' streams, so those end last. */
	scoped_guard(mutex, &tbv_tb_mutex)
		tbv_mesh_leave(&tbv_mesh, ktime_get_ns());
	drain();
	set_mode(LEAVING);
}

void tbv_manager_set_power(enum tbv_power power)
{
	if (power == TBV_SHUTTING_DOWN)
		leave();
	else
		set_mode(power == TBV_AWAKE ? RUNNING : SUSPENDED);
}

int tbv_peers_init(const struct tbv_peer_ops *ops, const u8 *mac)
{
	int err;

	tbv_peer_ops = ops;
	/* No host has the ID 0. */
	tbv_this_host.id = get_random_u64() | 1;
	tbv_peers_set_address(mac);
	err = tbv_table_init();
	if (err)
		tbv_peers_stop();
	return err;
}

int tbv_peers_start(void)
{
	int err = tbv_control_init(tbv_manager_wake);

	if (err)
		return err;
	err = tbv_tb_advertise(&offer);
	if (err)
		tbv_control_exit();
	else
		set_mode(RUNNING);
	return err;
}

void tbv_peers_leave(void)
{
	/* If tbv_peers_start() failed, there is nothing to undo. */
	if (!offer.directory)
		return;
	leave();
	/* The core does not wait for a running handler, so this comes well before the end. */
	tbv_control_exit();
	tbv_tb_withdraw(&offer);
}

void tbv_peers_stop(void)
{
	struct tbv_cable *cable;

	disable_delayed_work_sync(&manager);
	scoped_guard(mutex, &tbv_tb_mutex) {
		tbv_for_each_cable(cable)
			tbv_cable_release(cable);
		free_gone_cables();
	}
	tbv_table_stop();
	memzero_explicit(&tbv_keyring, sizeof(tbv_keyring));
}
