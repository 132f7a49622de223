// SPDX-License-Identifier: GPL-2.0
/* The update: this host's advert, the flood, and which member stands for each distant host. */
#include <asm/barrier.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "internal.h"

/* A flood of strangers' adverts can evict a true one, so all are sent again this often. */
#define REFRESH (30 * NSEC_PER_SEC)

static_assert(TBV_MAX_MEMBERS <= 8 * sizeof(((struct tbv_map_entry *)0)->told));

void tbv_mesh_init(struct tbv_mesh *mesh, const struct tbv_host *host)
{
	mesh->host = host;
	tbv_map_init(&mesh->map);
}

void tbv_mesh_add(struct tbv_mesh *mesh, struct tbv_member *member, struct tbv_peer *peer)
{
	member->mesh = mesh;
	member->peer = peer;
	member->index = mesh->member_count;
	mesh->members[member->index] = member;
	/* The data path finds it whole. */
	smp_store_release(&mesh->member_count, member->index + 1);
}

struct tbv_member *tbv_mesh_member(struct tbv_mesh *mesh, unsigned int index)
{
	/* Pairs with the release in tbv_mesh_add(). */
	return index < smp_load_acquire(&mesh->member_count) ? mesh->members[index] : NULL;
}

struct tbv_member *tbv_mesh_find(struct tbv_mesh *mesh, u64 host_id)
{
	struct tbv_member *member;

	tbv_for_each_member(member, mesh) {
		if (READ_ONCE(member->host_id) == host_id)
			return member;
	}
	return NULL;
}

/* Adds the peer's working cables to the advert. True if both ends of one of them relay. */
static bool list_cables(struct tbv_member *member, struct tbv_advert *advert)
{
	struct tbv_stream *stream = &member->peer->stream;
	const struct tbv_handshake *cable;
	bool relays = false;

	member->cabled = false;
	list_for_each_entry(cable, &stream->handshakes, node) {
		struct tbv_link *link = &advert->links[advert->link_count];

		if (cable == &member->handshake || !tbv_handshake_carries(cable))
			continue;
		member->cabled = true;
		if (advert->link_count == TBV_MAX_LINKS)
			break;
		advert->link_count++;
		link->host_id = stream->host_id;
		memcpy(link->name, stream->name, TBV_NAME_SIZE);
		link->speed_mbps = cable->speed_mbps;
		link->relays = stream->host->relays && cable->remote.flags & TBV_HELLO_RELAYS;
		relays |= link->relays;
	}
	return relays;
}

static void free_dropped(struct tbv_peer *peer)
{
	struct tbv_packet *packet, *next;
	LIST_HEAD(dropped);

	spin_lock_irq(peer->stream.lock);
	list_splice_init(&peer->relay.dropped, &dropped);
	spin_unlock_irq(peer->stream.lock);
	list_for_each_entry_safe(packet, next, &dropped, node)
		tbv_env_packet_free(packet);
}

static void set_open(struct tbv_peer *peer, bool open)
{
	if (peer->relay.open && !open)
		tbv_relay_flush(peer);
	peer->relay.open = open;
}

/* A stale advert may have lent the member an earlier life's ID. A working cable knows better. */
static void take_cables_word(struct tbv_member *member)
{
	u64 host_id = member->peer->stream.host_id;
	struct tbv_member *other;

	if (!member->cabled || member->host_id == host_id)
		return;
	other = tbv_mesh_find(member->mesh, host_id);
	if (other)
		WRITE_ONCE(other->host_id, 0);
	WRITE_ONCE(member->host_id, host_id);
}

static void survey(struct tbv_mesh *mesh, u64 now)
{
	const struct tbv_host *host = mesh->host;
	struct tbv_advert *own = &mesh->own;
	struct tbv_member *member;
	bool renamed = memcmp(own->name, host->name, TBV_NAME_SIZE) ||
		       memcmp(own->mac, host->mac, ETH_ALEN);

	memset(own, 0, sizeof(*own));
	own->host_id = host->id;
	memcpy(own->name, host->name, TBV_NAME_SIZE);
	memcpy(own->mac, host->mac, ETH_ALEN);
	tbv_for_each_member(member, mesh) {
		spin_lock_irq(member->peer->stream.lock);
		member->takes_packets = list_cables(member, own);
		set_open(member->peer, member->takes_packets);
		take_cables_word(member);
		if (renamed && member->routed_to)
			tbv_handshake_announce(&member->handshake);
		spin_unlock_irq(member->peer->stream.lock);
	}
	tbv_map_set_own(&mesh->map, own, now);
}

/* A flush may have taken adverts with it. */
static void note_flushes(struct tbv_member *member)
{
	u32 flushes = READ_ONCE(member->peer->relay.flushes);

	if (flushes != member->flushes)
		tbv_map_untell(&member->mesh->map, BIT_ULL(member->index));
	member->flushes = flushes;
}

/* False if an advert was dropped. */
static bool flood(struct tbv_member *member)
{
	struct tbv_mesh *mesh = member->mesh;
	struct tbv_route route = {
		.hosts = 2,
		.ids = { mesh->host->id, READ_ONCE(member->peer->stream.host_id) },
	};

	note_flushes(member);
	for (unsigned int entry = 0; entry < TBV_MAP_ENTRIES; entry++) {
		u32 length = tbv_map_tell(&mesh->map, entry, member->index, (void *)mesh->advert);

		if (length &&
		    !tbv_packet_send(member, &route, TBV_PACKET_ADVERT, mesh->advert, length)) {
			tbv_map_untell(&mesh->map, BIT_ULL(member->index));
			return false;
		}
	}
	return true;
}

static bool uses_address(struct tbv_member *member, const u8 *mac)
{
	struct tbv_stream *stream = &member->peer->stream;
	bool uses;

	spin_lock_irq(stream->lock);
	uses = (stream->state != TBV_STREAM_DOWN && !memcmp(stream->mac, mac, ETH_ALEN)) ||
	       (stream->state == TBV_STREAM_DOWN && member->routed_to &&
		!memcmp(member->mac, mac, ETH_ALEN));
	spin_unlock_irq(stream->lock);
	return uses;
}

bool tbv_mesh_address_taken(struct tbv_mesh *mesh, const struct tbv_member *member, const u8 *mac)
{
	struct tbv_member *other;

	tbv_for_each_member(other, mesh) {
		if (other != member && uses_address(other, mac))
			return true;
	}
	return false;
}

/* Hosts may share a name, so that alone must not end a stream. */
static bool may_be_earlier_life(struct tbv_member *member, const struct tbv_vertex *host)
{
	struct tbv_stream *stream = &member->peer->stream;
	bool same;

	if (member->cabled || tbv_graph_find(&member->mesh->graph, member->host_id))
		return false;
	spin_lock_irq(stream->lock);
	same = !memcmp(stream->mac, host->mac, ETH_ALEN) ||
	       (stream->state == TBV_STREAM_DOWN && list_empty(&stream->handshakes) &&
		!strcmp(stream->name, host->name));
	spin_unlock_irq(stream->lock);
	return same;
}

/* A host takes a new ID each time it loads the module. */
static struct tbv_member *recognise(struct tbv_mesh *mesh, const struct tbv_vertex *host)
{
	struct tbv_member *member = tbv_mesh_find(mesh, host->host_id);

	if (member)
		return member;
	tbv_for_each_member(member, mesh) {
		if (may_be_earlier_life(member, host))
			break;
	}
	return member;
}

/* NULL if the host cannot be a peer, and then the map says why. */
static struct tbv_member *admit(struct tbv_mesh *mesh, const struct tbv_vertex *host)
{
	struct tbv_member *member = recognise(mesh, host);
	enum tbv_host_problem problem = TBV_HOST_FINE;

	if (!memcmp(host->mac, mesh->host->mac, ETH_ALEN) ||
	    tbv_mesh_address_taken(mesh, member, host->mac)) {
		problem = TBV_HOST_SAME_ADDRESS;
		member = NULL;
	} else if (!member) {
		member = tbv_env_new_member(mesh, host, &problem);
	}
	if (member)
		WRITE_ONCE(member->host_id, host->host_id);
	tbv_map_set_problem(&mesh->map, host->entry, problem);
	return member;
}

static u64 update_routes(struct tbv_mesh *mesh, u64 now)
{
	const struct tbv_graph *graph = &mesh->graph;
	struct tbv_member *member;
	u64 next = TBV_NEVER;
	u64 distant = 0;

	for (unsigned int i = 1; i < graph->count; i++) {
		if (graph->vertices[0].neighbours & BIT(i))
			continue;
		member = admit(mesh, &graph->vertices[i]);
		if (!member) {
			next = min(next, now + TBV_MESH_RETRY);
			continue;
		}
		distant |= BIT_ULL(member->index);
		next = min(next, tbv_routes_update(member, &graph->vertices[i], now));
	}
	tbv_for_each_member(member, mesh) {
		if (!(distant & BIT_ULL(member->index)))
			tbv_routes_update(member, NULL, now);
	}
	return next;
}

/* Returns when to call again. */
static u64 flood_all(struct tbv_mesh *mesh, u64 now)
{
	struct tbv_member *member;
	u64 next = TBV_NEVER;

	tbv_for_each_member(member, mesh) {
		if (member->takes_packets && !flood(member))
			next = now + TBV_MESH_RETRY;
	}
	return next;
}

/* Two hosts alone never need it, and are left to sleep. */
static u64 refresh(struct tbv_mesh *mesh, u64 now)
{
	if (mesh->graph.count <= 2) {
		mesh->refresh_at = 0;
		return TBV_NEVER;
	}
	if (now >= mesh->refresh_at) {
		if (mesh->refresh_at)
			tbv_map_untell(&mesh->map, ~0ULL);
		mesh->refresh_at = now + REFRESH;
	}
	return mesh->refresh_at;
}

u64 tbv_mesh_update(struct tbv_mesh *mesh, u64 now)
{
	struct tbv_member *member;
	u64 next;

	survey(mesh, now);
	tbv_map_draw(&mesh->map, &mesh->graph);
	next = refresh(mesh, now);
	/* News goes first, since a new route may have to wait for its memory. */
	next = min(next, flood_all(mesh, now));
	next = min(next, update_routes(mesh, now));
	tbv_for_each_member(member, mesh) {
		next = min(next, tbv_routes_send_hellos(member, now));
		free_dropped(member->peer);
	}
	return next;
}

void tbv_mesh_leave(struct tbv_mesh *mesh, u64 now)
{
	struct tbv_member *member;

	tbv_for_each_member(member, mesh) {
		if (!member->routed_to)
			continue;
		spin_lock_irq(member->peer->stream.lock);
		tbv_stream_end(&member->peer->stream);
		tbv_handshake_close(&member->handshake);
		spin_unlock_irq(member->peer->stream.lock);
		tbv_routes_send_hellos(member, now);
		tbv_env_member_wake(member);
	}
}

void tbv_mesh_stop(struct tbv_mesh *mesh)
{
	struct tbv_member *member;

	tbv_for_each_member(member, mesh) {
		tbv_routes_update(member, NULL, 0);
		spin_lock_irq(member->peer->stream.lock);
		set_open(member->peer, false);
		spin_unlock_irq(member->peer->stream.lock);
		free_dropped(member->peer);
	}
}
