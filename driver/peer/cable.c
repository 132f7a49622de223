// SPDX-License-Identifier: GPL-2.0
/* A cable's life: finding the far host's service, trading HELLOs with it, and joining its peer. */
#include <linux/slab.h>

#include "internal.h"

#define KEY_ADVICE "tbverbs doctor says how to share a key\n"
#define CLONE_ADVICE "if its disk is a clone, give it a new /etc/machine-id\n"

/* The far host decides how often these come. */
#define complain(cable, ...) tbv_tb_log(err_ratelimited, &(cable)->tb, __VA_ARGS__)

static_assert(sizeof(struct tbv_wire_keyed_hello) == TBV_CONTROL_SIZE);

/* A HELLO, and the cable that it came by. */
struct hello_origin {
	struct tbv_hello hello;
	u64 route;
	struct tbv_cable *cable;
};

LIST_HEAD(tbv_cables);

struct tbv_cable *tbv_cable_find(const struct tb_xdomain *xd)
{
	struct tbv_cable *cable;

	lockdep_assert_held(&tbv_tb_mutex);
	tbv_for_each_cable(cable) {
		if (cable->tb.xd == xd && !cable->tb.gone)
			return cable;
	}
	return NULL;
}

/* Finds the cable or adds it. NULL: there is no memory. */
static struct tbv_cable *get_cable(struct tb_xdomain *xd)
{
	struct tbv_cable *cable = tbv_cable_find(xd);

	if (cable)
		return cable;
	cable = kzalloc(sizeof(*cable), GFP_KERNEL);
	if (!cable)
		return NULL;
	tbv_tb_cable_add(&cable->tb, xd, &tbv_peer_client);
	tbv_handshake_init(&cable->handshake, &tbv_this_host, xd->local_uuid->b,
			   xd->remote_uuid->b);
	tbv_auth_init(&cable->auth);
	list_add_tail(&cable->node, &tbv_cables);
	return cable;
}

/* A cable with no peer needs only the mutex, and takes a dummy so that callers need not care. */
static spinlock_t *lock_of(const struct tbv_cable *cable)
{
	static DEFINE_SPINLOCK(no_peer_lock);

	lockdep_assert_held(&tbv_tb_mutex);
	return tbv_cable_peer(cable) ? tbv_peer_lock(tbv_cable_peer(cable)) : &no_peer_lock;
}

void tbv_cable_lock(struct tbv_cable *cable) __acquires(lock_of(cable))
{
	spin_lock_irq(lock_of(cable));
}

void tbv_cable_unlock(struct tbv_cable *cable) __releases(lock_of(cable))
{
	spin_unlock_irq(lock_of(cable));
}

static void leave_peer(struct tbv_cable *cable)
{
	struct tbv_peer *peer = tbv_cable_peer(cable);

	if (!peer)
		return;
	spin_lock_irq(tbv_peer_lock(peer));
	tbv_handshake_leave(&cable->handshake);
	spin_unlock_irq(tbv_peer_lock(peer));
	tbv_peer_doorbell(peer);
}

void tbv_cable_release(struct tbv_cable *cable)
{
	lockdep_assert_held(&tbv_tb_mutex);
	cable->tb.gone = true;
	tbv_rails_release(cable);
	leave_peer(cable);
}

/* It may drop the mutex. */
static void stop_and_leave(struct tbv_cable *cable)
{
	tbv_rails_stop(cable);
	leave_peer(cable);
}

/* Rails that are merely closed would still take frames from their rings. */
u64 tbv_cable_check_key(struct tbv_cable *cable)
{
	u64 next = TBV_NEVER;

	scoped_guard(tbv_cable, cable)
		next = tbv_auth_update(&cable->auth, &cable->handshake, ktime_get_ns());
	if (tbv_cable_peer(cable) && !tbv_auth_admitted(&cable->auth, &tbv_keyring))
		stop_and_leave(cable);
	return next;
}

static void log_problem(struct tbv_cable *cable)
{
	const struct tbv_hello *remote = &cable->handshake.remote;

	if (tbv_cable_problem(cable) == cable->logged_problem)
		return;
	cable->logged_problem = tbv_cable_problem(cable);
	switch (cable->logged_problem) {
	case TBV_CABLE_NO_COMMON_VERSION:
		complain(cable, "%s speaks wire versions %u to %u, and this host %u\n",
			 remote->name, remote->min_version, remote->max_version, TBV_WIRE_VERSION);
		complain(cable, "update the module on the host with the lower version\n");
		break;
	case TBV_CABLE_SAME_ADDRESS:
		complain(cable, "%s has this host's MAC address, %pM\n", remote->name, remote->mac);
		complain(cable, CLONE_ADVICE);
		break;
	case TBV_CABLE_NO_KEY_HERE:
		complain(cable,
			 "no link to %s: a cluster key is required, and this host has none\n",
			 cable->refused_name);
		complain(cable, KEY_ADVICE);
		break;
	case TBV_CABLE_NO_KEY_THERE:
	case TBV_CABLE_WRONG_KEY:
		complain(cable, "no link to %s: it does not have this host's cluster key\n",
			 cable->refused_name);
		complain(cable, KEY_ADVICE);
		break;
	case TBV_CABLE_REPLAYED:
	case TBV_CABLE_REPLAYED_THERE:
		complain(cable, "a handshake on this cable looks replayed, and is refused\n");
		break;
	case TBV_CABLE_FINE:
		break;
	}
}

static void log_refusal(struct tbv_cable *cable, const struct tbv_hello *hello, int refusal)
{
	if (refusal == cable->logged_refusal)
		return;
	cable->logged_refusal = refusal;
	if (refusal == -EADDRINUSE) {
		complain(cable, "%s has another peer's MAC address, %pM\n", hello->name,
			 hello->mac);
		complain(cable, CLONE_ADVICE);
	} else if (refusal == -ENOSPC) {
		complain(cable, "no room for the peer %s\n", hello->name);
	} else if (refusal) {
		complain(cable, "cannot add the peer %s (%pe); will retry\n", hello->name,
			 ERR_PTR(refusal));
	}
}

static void receive_hello(struct tbv_cable *cable, const struct tbv_hello *hello)
{
	struct tbv_peer_io *io;

	io = tbv_table_choose(tbv_cable_peer(cable), hello, cable->tb.xd->remote_uuid);
	log_refusal(cable, hello, PTR_ERR_OR_ZERO(io));
	if (IS_ERR(io))
		return;
	if (tbv_cable_peer(cable) && tbv_cable_peer(cable) != &io->peer) {
		stop_and_leave(cable);
		/* The rails took a while to stop, and a key may have been withdrawn meanwhile. */
		if (cable->tb.gone || !tbv_auth_admitted(&cable->auth, &tbv_keyring))
			return;
	}
	spin_lock_irq(&io->lock);
	if (!tbv_cable_peer(cable))
		tbv_handshake_join(&cable->handshake, &io->peer.stream);
	tbv_handshake_receive(&cable->handshake, hello, ktime_get_ns());
	spin_unlock_irq(&io->lock);
	log_problem(cable);
}

/*
 * Routes repeat among controllers, so a HELLO also names the two routers. It proves that the far
 * host has the module, even if the core gave up announcing its service after a few lost packets.
 */
static int find_origin(struct tb_xdomain *xd, void *data)
{
	struct hello_origin *origin = data;

	if (origin->route != xd->route ||
	    memcmp(origin->hello.to_router, xd->local_uuid, TBV_ROUTER_ID_SIZE) ||
	    memcmp(origin->hello.from_router, xd->remote_uuid, TBV_ROUTER_ID_SIZE))
		return 0;
	origin->cable = get_cable(xd);
	return 1;
}

static void receive_known_hello(struct tbv_cable *cable, const struct tbv_hello *hello)
{
	guard(tbv_cable)(cable);
	if (cable->handshake.stream && hello->host_id == cable->handshake.remote.host_id)
		tbv_handshake_receive(&cable->handshake, hello, ktime_get_ns());
}

static bool authentic(const struct hello_origin *origin, const struct tbv_control_message *message)
{
	struct tbv_cable *cable = origin->cable;

	cable->has_module = true;
	cable->heard_generation = READ_ONCE(cable->tb.xd->remote_property_block_gen);
	if (tbv_auth_check(&cable->auth, &tbv_keyring, message->bytes, message->length))
		return true;
	memcpy(cable->refused_name, origin->hello.name, TBV_NAME_SIZE);
	log_problem(cable);
	guard(tbv_cable)(cable);
	tbv_handshake_refused(&cable->handshake, &origin->hello);
	return false;
}

void tbv_cables_receive_hellos(bool known_hosts_only)
{
	struct tbv_control_message message;

	while (tbv_control_receive(&message)) {
		struct hello_origin origin = { .route = message.route };

		if (tbv_hello_parse(&origin.hello, message.bytes, message.length))
			tbv_tb_visit_xdomains(find_origin, &origin);
		if (!origin.cable || !authentic(&origin, &message))
			continue;
		if (known_hosts_only)
			receive_known_hello(origin.cable, &origin.hello);
		else
			receive_hello(origin.cable, &origin.hello);
	}
}

static bool next_hello(struct tbv_cable *cable, struct tbv_wire_hello *hello)
{
	guard(tbv_cable)(cable);
	return tbv_handshake_next_hello(&cable->handshake, hello, ktime_get_ns());
}

u64 tbv_cable_send_hellos(struct tbv_cable *cable)
{
	struct tbv_wire_keyed_hello message;

	if (cable->tb.gone || !cable->has_module || !tbv_tb_plugged(&cable->tb))
		return TBV_NEVER;
	while (next_hello(cable, &message.hello))
		tbv_control_send(&cable->tb, &message,
				 tbv_auth_seal(&cable->auth, &tbv_keyring, &message));

	guard(tbv_cable)(cable);
	return tbv_handshake_deadline(&cable->handshake);
}

enum tbv_far_driver tbv_cable_far_driver(struct tb_xdomain *xd, const struct tbv_cable *cable)
{
	const struct tb_property *service;
	const uuid_t *uuid;

	guard(mutex)(&xd->lock);
	service = tb_property_find(xd->remote_properties, TBV_SERVICE_KEY,
				   TB_PROPERTY_TYPE_DIRECTORY);
	if (!service)
		return TBV_FAR_NONE;
	uuid = service->value.dir->uuid;
	if (uuid && uuid_equal(uuid, &tbv_protocol_uuid))
		return TBV_FAR_OURS;
	/* The properties lag behind a reload, and may stay stale after a reboot. A HELLO cannot. */
	if (cable && cable->heard_generation == xd->remote_property_block_gen)
		return TBV_FAR_OURS;
	return TBV_FAR_OTHER;
}

static void log_other_driver(struct tb_xdomain *xd)
{
	char name[TBV_NAME_SIZE];

	tbv_status_far_name(xd, name);
	dev_warn_ratelimited(&xd->dev,
			     "%s: %s runs the hellas-ai driver of this name; install ours there\n",
			     KBUILD_MODNAME, name);
}

void tbv_cable_check_driver(struct tbv_cable *cable)
{
	lockdep_assert_held(&tbv_tb_mutex);
	if (cable->tb.gone || tbv_cable_far_driver(cable->tb.xd, cable) != TBV_FAR_OTHER)
		return;
	log_other_driver(cable->tb.xd);
	cable->has_module = false;
	tbv_rails_stop(cable);
	if (!cable->tb.gone)
		tbv_cable_release(cable);
}

static int service_appeared(struct tb_service *service)
{
	struct tb_xdomain *xd = tb_service_parent(service);
	struct tbv_cable *cable;

	cable = tbv_cable_find(xd);
	/* Bind anyway: a quick upgrade there causes no new probe, only a HELLO. */
	if (tbv_cable_far_driver(xd, cable) == TBV_FAR_OTHER) {
		if (cable)
			tbv_manager_wake();
		else
			log_other_driver(xd);
		return 0;
	}
	cable = get_cable(xd);
	if (!cable)
		return -ENOMEM;
	cable->has_module = true;
	scoped_guard(tbv_cable, cable)
		tbv_handshake_announce(&cable->handshake);
	tbv_manager_wake();
	return 0;
}

static void service_vanished(struct tb_service *service)
{
	struct tb_xdomain *xd = tb_service_parent(service);
	struct tbv_cable *cable;

	cable = tbv_cable_find(xd);
	if (!cable)
		return;
	cable->has_module = false;
	if (xd->is_unplugged)
		tbv_cable_release(cable);
	tbv_manager_wake();
}

static void cable_removed(struct tbv_tb_cable *tb)
{
	tbv_cable_release(container_of(tb, struct tbv_cable, tb));
}

const struct tbv_tb_client tbv_peer_client = {
	.protocol_id = TBV_SERVICE_ID,
	.needs_a_pair = true,
	.probe = service_appeared,
	.remove = service_vanished,
	.cable_removed = cable_removed,
	.set_power = tbv_manager_set_power,
	.budget_changed = tbv_manager_budget_changed,
};
