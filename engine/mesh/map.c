// SPDX-License-Identifier: GPL-2.0
/* Keeps each host's latest advert, and finds which hosts are reachable. */
#include <asm/byteorder.h>
#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "engine/stream/handshake.h"
#include "map.h"

/* One advert raises a host's sequence by at most this, so no forger can use the numbers up. */
#define LONGEST_STEP BIT_ULL(16)

#define for_each_entry(entry, map) \
	for (entry = (map)->entries; entry < (map)->entries + TBV_MAP_ENTRIES; entry++)

void tbv_map_init(struct tbv_map *map)
{
	spin_lock_init(&map->lock);
}

static void note_change(struct tbv_map *map, struct tbv_map_entry *entry, u64 sequence, u64 now)
{
	entry->sequence = sequence;
	entry->changed_at = now;
	entry->told = 0;
	map->changed = true;
}

void tbv_map_set_own(struct tbv_map *map, const struct tbv_advert *advert, u64 now)
{
	struct tbv_map_entry *own = map->entries;

	spin_lock_bh(&map->lock);
	if (memcmp(&own->advert, advert, sizeof(*advert))) {
		memcpy(&own->advert, advert, sizeof(*advert));
		note_change(map, own, own->sequence + 1, now);
	}
	spin_unlock_bh(&map->lock);
}

static struct tbv_map_entry *find(struct tbv_map *map, u64 host_id)
{
	struct tbv_map_entry *entry;

	for_each_entry(entry, map) {
		if (entry->sequence && entry->advert.host_id == host_id)
			return entry;
	}
	return NULL;
}

/* A free entry has the oldest time. At most half of the entries are reachable. */
static struct tbv_map_entry *evict(struct tbv_map *map)
{
	struct tbv_map_entry *entry, *oldest = NULL;

	for_each_entry(entry, map) {
		if (entry != map->entries && !entry->reachable &&
		    (!oldest || entry->changed_at < oldest->changed_at))
			oldest = entry;
	}
	memset(oldest, 0, offsetof(struct tbv_map_entry, advert));
	return oldest;
}

static u32 wire_length(u32 link_count)
{
	return sizeof(struct tbv_wire_advert) + link_count * sizeof(struct tbv_wire_link);
}

static bool well_formed(const struct tbv_wire_advert *wire, u32 length)
{
	u32 link_count;
	u64 sequence;

	if (length < sizeof(*wire))
		return false;
	link_count = le16_to_cpu(wire->link_count);
	sequence = le64_to_cpu(wire->sequence);
	if (!wire->host_id || !sequence || sequence > U64_MAX / 2 || link_count > TBV_MAX_LINKS ||
	    length < wire_length(link_count))
		return false;
	for (u32 i = 0; i < link_count; i++) {
		if (!wire->links[i].host_id || wire->links[i].host_id == wire->host_id)
			return false;
	}
	return true;
}

static void parse(struct tbv_advert *advert, const struct tbv_wire_advert *wire)
{
	memset(advert, 0, sizeof(*advert));
	advert->host_id = le64_to_cpu(wire->host_id);
	tbv_name_parse(advert->name, wire->name);
	memcpy(advert->mac, wire->mac, ETH_ALEN);
	advert->link_count = le16_to_cpu(wire->link_count);
	for (u32 i = 0; i < advert->link_count; i++) {
		struct tbv_link *link = &advert->links[i];

		link->host_id = le64_to_cpu(wire->links[i].host_id);
		tbv_name_parse(link->name, wire->links[i].name);
		link->speed_mbps = le32_to_cpu(wire->links[i].speed_mbps);
		link->relays = le32_to_cpu(wire->links[i].flags) & TBV_LINK_RELAYS;
	}
}

static bool learn(struct tbv_map *map, const struct tbv_wire_advert *wire, unsigned int neighbour,
		  u64 now)
{
	struct tbv_map_entry *entry = find(map, le64_to_cpu(wire->host_id)) ?: evict(map);
	u64 sequence = min_t(u64, le64_to_cpu(wire->sequence), entry->sequence + LONGEST_STEP);

	/* A neighbour that is more than a step behind catches up by being told again. */
	if (sequence < entry->sequence)
		entry->told &= ~BIT_ULL(neighbour);
	if (sequence <= entry->sequence)
		return true;
	/* As in OSPF, a host answers a forgery of its own advert with a newer one. */
	if (entry == map->entries) {
		note_change(map, entry, sequence + 1, now);
		return false;
	}
	parse(&entry->advert, wire);
	note_change(map, entry, sequence, now);
	entry->told = BIT_ULL(neighbour);
	return true;
}

bool tbv_map_learn(struct tbv_map *map, const void *bytes, u32 length, unsigned int neighbour,
		   u64 now)
{
	bool honest;

	if (!well_formed(bytes, length))
		return false;
	spin_lock_bh(&map->lock);
	honest = learn(map, bytes, neighbour, now);
	spin_unlock_bh(&map->lock);
	return honest;
}

static u32 encode(struct tbv_wire_advert *wire, const struct tbv_map_entry *entry)
{
	const struct tbv_advert *advert = &entry->advert;

	wire->host_id = cpu_to_le64(advert->host_id);
	wire->sequence = cpu_to_le64(entry->sequence);
	memcpy(wire->name, advert->name, TBV_NAME_SIZE);
	memcpy(wire->mac, advert->mac, ETH_ALEN);
	wire->link_count = cpu_to_le16(advert->link_count);
	for (u32 i = 0; i < advert->link_count; i++) {
		const struct tbv_link *link = &advert->links[i];

		wire->links[i].host_id = cpu_to_le64(link->host_id);
		memcpy(wire->links[i].name, link->name, TBV_NAME_SIZE);
		wire->links[i].speed_mbps = cpu_to_le32(link->speed_mbps);
		wire->links[i].flags = cpu_to_le32(link->relays ? TBV_LINK_RELAYS : 0);
	}
	return wire_length(advert->link_count);
}

u32 tbv_map_tell(struct tbv_map *map, unsigned int index, unsigned int neighbour,
		 struct tbv_wire_advert *wire)
{
	struct tbv_map_entry *entry = &map->entries[index];
	u32 length = 0;

	spin_lock_bh(&map->lock);
	if (entry->listed && !(entry->told & BIT_ULL(neighbour))) {
		entry->told |= BIT_ULL(neighbour);
		length = encode(wire, entry);
	}
	spin_unlock_bh(&map->lock);
	return length;
}

void tbv_map_untell(struct tbv_map *map, u64 neighbours)
{
	struct tbv_map_entry *entry;

	spin_lock_bh(&map->lock);
	for_each_entry(entry, map)
		entry->told &= ~neighbours;
	spin_unlock_bh(&map->lock);
}

static bool relays_with(const struct tbv_advert *advert, u64 host_id)
{
	for (u32 i = 0; i < advert->link_count; i++) {
		if (advert->links[i].host_id == host_id && advert->links[i].relays)
			return true;
	}
	return false;
}

static const struct tbv_vertex *add_vertex(struct tbv_map *map, struct tbv_graph *graph,
					   struct tbv_map_entry *entry, u8 hops)
{
	struct tbv_vertex *vertex = &graph->vertices[graph->count];

	entry->has_been_near = true;
	if (graph->count == TBV_MAX_HOSTS) {
		entry->problem = TBV_HOST_NO_ROOM;
		return NULL;
	}
	graph->count++;
	entry->reachable = true;
	entry->hops = hops;
	vertex->host_id = entry->advert.host_id;
	vertex->neighbours = 0;
	vertex->entry = entry - map->entries;
	memcpy(vertex->mac, entry->advert.mac, ETH_ALEN);
	memcpy(vertex->name, entry->advert.name, TBV_NAME_SIZE);
	return vertex;
}

/* A link counts only if both ends list it, so no host can claim one to a stranger. */
static void follow_links(struct tbv_map *map, struct tbv_graph *graph, struct tbv_vertex *near)
{
	const struct tbv_map_entry *from = &map->entries[near->entry];

	for (u32 i = 0; i < from->advert.link_count; i++) {
		const struct tbv_link *link = &from->advert.links[i];
		struct tbv_map_entry *to = link->relays ? find(map, link->host_id) : NULL;
		const struct tbv_vertex *far;

		if (!to)
			continue;
		to->listed = true;
		if (!relays_with(&to->advert, near->host_id))
			continue;
		far = tbv_graph_find(graph, link->host_id) ?:
			      add_vertex(map, graph, to, from->hops + 1);
		if (far)
			near->neighbours |= BIT(far - graph->vertices);
	}
}

static void draw(struct tbv_map *map, struct tbv_graph *graph)
{
	struct tbv_map_entry *entry;

	for_each_entry(entry, map) {
		entry->reachable = false;
		entry->listed = entry == map->entries;
		entry->hops = 0;
		entry->problem = TBV_HOST_FINE;
	}
	graph->count = 0;
	add_vertex(map, graph, map->entries, 0);
	for (unsigned int i = 0; i < graph->count; i++)
		follow_links(map, graph, &graph->vertices[i]);

	/* A neighbour may evict these, and will need them again if they come back. */
	for_each_entry(entry, map) {
		if (!entry->listed)
			entry->told = 0;
	}
}

void tbv_map_draw(struct tbv_map *map, struct tbv_graph *graph)
{
	spin_lock_bh(&map->lock);
	if (map->changed)
		draw(map, graph);
	map->changed = false;
	spin_unlock_bh(&map->lock);
}

void tbv_map_set_problem(struct tbv_map *map, unsigned int entry, enum tbv_host_problem problem)
{
	spin_lock_bh(&map->lock);
	map->entries[entry].problem = problem;
	spin_unlock_bh(&map->lock);
}

/* A host takes a new ID each time it loads the module, and often a new address too. */
static bool is_earlier_life(struct tbv_map *map, const struct tbv_map_entry *lost)
{
	const struct tbv_map_entry *entry;

	for_each_entry(entry, map) {
		bool later = entry->reachable ||
			     (entry->has_been_near && entry->changed_at > lost->changed_at);

		if (later && (!memcmp(entry->advert.mac, lost->advert.mac, ETH_ALEN) ||
			      !strcmp(entry->advert.name, lost->advert.name)))
			return true;
	}
	return false;
}

bool tbv_map_read(struct tbv_map *map, unsigned int index, struct tbv_map_entry *copy)
{
	const struct tbv_map_entry *entry = &map->entries[index];
	bool shown;

	spin_lock_bh(&map->lock);
	shown = entry->reachable || entry->problem != TBV_HOST_FINE ||
		(entry->has_been_near && !is_earlier_life(map, entry));
	if (shown)
		*copy = *entry;
	spin_unlock_bh(&map->lock);
	return shown;
}
