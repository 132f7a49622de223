// SPDX-License-Identifier: GPL-2.0
/* The table of peers. Entries are only ever added, under tbv_tb_mutex, so readers need no lock. */
#include <linux/etherdevice.h>
#include <linux/vmalloc.h>

#include "internal.h"
#include "totals.h"

static struct tbv_peer_io *table[1 + TBV_MAX_PEERS]; /* this host is the first */

static struct tbv_peer_io *io_at(unsigned int index)
{
	/* Pairs with the release in add_peer(). */
	return index < ARRAY_SIZE(table) ? smp_load_acquire(&table[index]) : NULL;
}

unsigned int tbv_peer_index(struct tbv_peer *peer)
{
	return tbv_io_of(peer)->index;
}

struct tbv_peer *tbv_peer_next(struct tbv_peer *previous)
{
	struct tbv_peer_io *io = io_at(previous ? tbv_io_of(previous)->index + 1 : 0);

	return io ? &io->peer : NULL;
}

struct tbv_peer *tbv_peer_find(const u8 *mac)
{
	struct tbv_peer *peer;

	tbv_for_each_peer(peer) {
		if (READ_ONCE(peer->stream.state) == TBV_STREAM_UP &&
		    ether_addr_equal_unaligned(peer->stream.mac, mac))
			return peer;
	}
	return NULL;
}

static struct tbv_peer_io *add_peer(unsigned int index)
{
	struct tbv_peer_io *io = vzalloc(sizeof(*io));

	if (!io)
		return NULL;
	spin_lock_init(&io->lock);
	io->index = index;
	if (index && tbv_poll_thread_start(io)) {
		vfree(io);
		return NULL;
	}
	tbv_peer_init(&io->peer, &tbv_this_host, &io->lock);
	tbv_timer_init(io);
	tbv_poll_add_peer(io);
	if (index)
		tbv_mesh_add(&tbv_mesh, &io->member, &io->peer);
	/* Readers find it whole. */
	smp_store_release(&table[index], io);
	return io;
}

/* Readies an unused peer for another host, when the table is full. */
static bool reclaim(struct tbv_peer_io *io)
{
	struct tbv_peer *peer = &io->peer;

	lockdep_assert_held(&io->lock);
	if (peer->stream.state != TBV_STREAM_DOWN || peer->qp_count ||
	    !list_empty(&peer->stream.handshakes))
		return false;
	memset(io->routers, 0, sizeof(io->routers));
	tbv_totals_retire(peer);
	return true;
}

struct tbv_peer_io *tbv_table_new_peer(void)
{
	lockdep_assert_held(&tbv_tb_mutex);
	for (unsigned int i = 1; i < ARRAY_SIZE(table); i++) {
		if (!table[i])
			return add_peer(i) ?: ERR_PTR(-ENOMEM);
	}
	for (unsigned int i = 1; i < ARRAY_SIZE(table); i++) {
		bool reclaimed;

		spin_lock_irq(&table[i]->lock);
		reclaimed = reclaim(table[i]);
		spin_unlock_irq(&table[i]->lock);
		if (reclaimed)
			return table[i];
	}
	return ERR_PTR(-ENOSPC);
}

static struct tbv_peer_io *find_by_host(u64 host_id)
{
	struct tbv_member *member = tbv_mesh_find(&tbv_mesh, host_id);

	return member ? tbv_io_of(member->peer) : NULL;
}

static int router_index(const struct tbv_peer_io *io, const uuid_t *router)
{
	for (int i = 0; i < ARRAY_SIZE(io->routers); i++) {
		if (uuid_equal(&io->routers[i], router))
			return i;
	}
	return -ENOENT;
}

static struct tbv_peer_io *find_by_router(const uuid_t *router)
{
	for (unsigned int i = 1; io_at(i); i++) {
		if (router_index(table[i], router) >= 0)
			return table[i];
	}
	return NULL;
}

static void remember_router(struct tbv_peer_io *io, const uuid_t *router)
{
	struct tbv_peer_io *owner = find_by_router(router);

	if (owner == io)
		return;
	if (owner)
		owner->routers[router_index(owner, router)] = uuid_null;
	memmove(io->routers + 1, io->routers, sizeof(io->routers) - sizeof(*router));
	io->routers[0] = *router;
}

struct tbv_peer_io *tbv_table_choose(struct tbv_peer *present, const struct tbv_hello *hello,
				     const uuid_t *router)
{
	struct tbv_peer_io *io = find_by_host(hello->host_id);

	lockdep_assert_held(&tbv_tb_mutex);
	/* A host takes a new ID each time it loads the module, but keeps its routers. */
	if (!io)
		io = present ? tbv_io_of(present) : find_by_router(router);
	if (tbv_mesh_address_taken(&tbv_mesh, io ? &io->member : NULL, hello->mac))
		return ERR_PTR(-EADDRINUSE);
	if (!io)
		io = tbv_table_new_peer();
	if (IS_ERR(io))
		return io;
	WRITE_ONCE(io->member.host_id, hello->host_id);
	remember_router(io, router);
	return io;
}

struct tbv_rail_io *tbv_table_idle_rail(struct tbv_peer_io *io)
{
	struct tbv_rail_io *rail;
	int err;

	lockdep_assert_held(&tbv_tb_mutex);
	tbv_for_each_rail_io(rail, io) {
		if (!rcu_access_pointer(rail->rings) && !rail->engine->is_route)
			return rail;
	}
	if (io->rail_count == TBV_MAX_RAILS)
		return ERR_PTR(-ENOSPC);
	err = tbv_rail_io_init(io, io->rail_count);
	if (err)
		return ERR_PTR(err);
	/* The data path finds it whole. */
	smp_store_release(&io->rail_count, io->rail_count + 1);
	return rail;
}

/* This host is its own first peer, with one rail that has no rings. */
static int add_loopback(void)
{
	struct tbv_peer_io *io = add_peer(0);
	struct tbv_rail_io *rail = io ? tbv_table_idle_rail(io) : ERR_PTR(-ENOMEM);
	u64 now = ktime_get_ns();

	if (IS_ERR(rail))
		return PTR_ERR(rail);
	spin_lock_irq(&io->lock);
	memcpy(io->peer.stream.mac, tbv_this_host.mac, ETH_ALEN);
	tbv_stream_loop_back(&io->peer.stream, now);
	tbv_rail_open(rail->engine, now);
	spin_unlock_irq(&io->lock);
	tbv_peer_doorbell(&io->peer);
	return 0;
}

int tbv_table_init(void)
{
	int err = tbv_poll_init() ?: tbv_transmit_init();

	tbv_mesh_init(&tbv_mesh, &tbv_this_host);
	guard(mutex)(&tbv_tb_mutex);
	return err ?: add_loopback();
}

static bool discard_datagrams(struct tbv_peer_io *io)
{
	bool more;

	spin_lock_irq(&io->lock);
	more = tbv_datagrams_discard(&io->peer);
	spin_unlock_irq(&io->lock);
	return more;
}

/* Ends every stream. No timer, poller or thread runs after this. */
void tbv_table_stop(void)
{
	for (unsigned int i = 0; io_at(i); i++) {
		spin_lock_irq(&table[i]->lock);
		table[i]->stopped = true;
		spin_unlock_irq(&table[i]->lock);
	}
	/* Polls and doorbells that began earlier may still hold batches. */
	synchronize_rcu();
	for (unsigned int i = 0; io_at(i); i++) {
		tbv_poll_thread_stop(table[i]);
		hrtimer_cancel(&table[i]->timer);
		tbv_poll_stop(table[i]);
		spin_lock_irq(&table[i]->lock);
		tbv_stream_end(&table[i]->peer.stream);
		spin_unlock_irq(&table[i]->lock);
		while (discard_datagrams(table[i]))
			cond_resched();
	}
	tbv_mesh_stop(&tbv_mesh);
}

void tbv_peers_exit(void)
{
	struct tbv_rail_io *rail;

	for (unsigned int i = 0; io_at(i); i++)
		tbv_poll_remove_peer(table[i]);
	synchronize_net();
	for (unsigned int i = 0; io_at(i); i++) {
		tbv_for_each_rail_io(rail, table[i])
			tbv_buffers_free(&rail->buffers);
		vfree(table[i]);
	}
	tbv_transmit_exit();
	tbv_poll_exit();
}
