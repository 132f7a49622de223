// SPDX-License-Identifier: GPL-2.0
/* A list travels as the answer to an echo that was never sent, which an older module ignores. */
#include <linux/etherdevice.h>
#include <linux/seqlock.h>
#include <net/ipv6.h>

#include "addresses.h"

#define RETRY_JIFFIES (HZ / 2)

struct address_list {
	u32 version;
	u32 count; /* the places after these are empty */
	bool bridged;
	struct tbv_host_address places[TBV_MAX_ADDRESSES];
};

/* What a host has listed, and what it has been told. */
struct host_record {
	u64 heard_on; /* the stream that the next two belong to, by our incarnation */
	struct address_list list;
	struct in6_addr given_up[TBV_MAX_ADDRESSES]; /* the last for each place */
	u64 told_on;
	u32 told_version;
};

static void retry_lists(struct work_struct *work);

static DEFINE_SEQLOCK(lists_lock);
static struct host_record records[1 + TBV_MAX_PEERS]; /* by the peer's index; under lists_lock */
static struct address_list *const ours = &records[0].list;

/* The peers with which a list was lost for want of memory, in either direction. */
static DECLARE_BITMAP(to_retry, ARRAY_SIZE(records));
static DECLARE_DELAYED_WORK(retry, retry_lists);

static struct host_record *record_of(struct tbv_peer *peer)
{
	return &records[tbv_peer_index(peer)];
}

static bool list_is_current(struct tbv_peer *peer)
{
	u64 heard_on = record_of(peer)->heard_on;

	return peer->stream.loopback || (heard_on && heard_on == READ_ONCE(peer->stream.ours));
}

static bool holds(const struct tbv_host_address *place, const struct in6_addr *ip)
{
	return ipv6_addr_equal(&place->ip, ip) && !ipv6_addr_any(ip);
}

static enum tbv_claim claim_in(const struct host_record *record, const struct in6_addr *ip)
{
	enum tbv_claim claim = TBV_CLAIM_NOT_LISTED;

	for (u32 i = 0; i < TBV_MAX_ADDRESSES && !ipv6_addr_any(ip); i++) {
		if (holds(&record->list.places[i], ip))
			return TBV_CLAIM_LISTED;
		if (ipv6_addr_equal(&record->given_up[i], ip))
			claim = TBV_CLAIM_GIVEN_UP;
	}
	return claim;
}

enum tbv_claim tbv_addresses_claim(struct tbv_peer *peer, const struct in6_addr *ip)
{
	unsigned int sequence;
	enum tbv_claim claim;

	do {
		sequence = read_seqbegin(&lists_lock);
		claim = list_is_current(peer) ? claim_in(record_of(peer), ip) : TBV_CLAIM_UNKNOWN;
	} while (read_seqretry(&lists_lock, sequence));
	return claim;
}

bool tbv_addresses_copy(struct tbv_peer *peer, struct tbv_host_address list[TBV_MAX_ADDRESSES])
{
	unsigned int sequence;
	bool known, bridged;

	do {
		sequence = read_seqbegin(&lists_lock);
		known = list_is_current(peer);
		memcpy(list, record_of(peer)->list.places, sizeof(ours->places));
		bridged = record_of(peer)->list.bridged;
	} while (read_seqretry(&lists_lock, sequence));

	for (u32 i = 0; bridged && i < TBV_MAX_ADDRESSES; i++) {
		if (list[i].on_netdev)
			list[i] = (struct tbv_host_address){};
	}
	return known;
}

u16 tbv_addresses_vlan_at(struct tbv_peer *peer, unsigned int index, const struct in6_addr *ip)
{
	const struct tbv_host_address *place;
	unsigned int sequence;
	u16 vlan;

	if (index >= TBV_MAX_ADDRESSES)
		return TBV_NO_VLAN;
	place = &record_of(peer)->list.places[index];
	do {
		sequence = read_seqbegin(&lists_lock);
		vlan = holds(place, ip) ? place->vlan : TBV_NO_VLAN;
	} while (read_seqretry(&lists_lock, sequence));
	return vlan;
}

static bool has_listed(struct tbv_peer *peer, const u8 *mac)
{
	const struct address_list *list = &record_of(peer)->list;
	unsigned int sequence;
	bool found;

	do {
		sequence = read_seqbegin(&lists_lock);
		found = false;
		for (u32 i = 0; i < READ_ONCE(list->count) && !found; i++)
			found = ether_addr_equal_unaligned(list->places[i].mac, mac);
	} while (read_seqretry(&lists_lock, sequence));
	return found;
}

struct tbv_peer *tbv_addresses_owner(const u8 *mac)
{
	struct tbv_peer *peer, *away = NULL;

	if (!is_valid_ether_addr(mac))
		return NULL;
	tbv_for_each_peer(peer) {
		if (!has_listed(peer, mac))
			continue;
		if (READ_ONCE(peer->stream.state) != TBV_STREAM_UP)
			away = peer;
		else if (list_is_current(peer))
			return peer;
	}
	return away;
}

static int find_ours(const struct in6_addr *ip, u16 vlan)
{
	int found = -ENOENT;

	for (u32 i = 0; i < READ_ONCE(ours->count); i++) {
		if (!holds(&ours->places[i], ip))
			continue;
		if (ours->places[i].vlan == vlan)
			return i;
		if (found < 0)
			found = i;
	}
	return found;
}

int tbv_addresses_find(const struct in6_addr *ip, u16 vlan)
{
	unsigned int sequence;
	int index;

	do {
		sequence = read_seqbegin(&lists_lock);
		index = find_ours(ip, vlan);
	} while (read_seqretry(&lists_lock, sequence));
	return index;
}

void tbv_addresses_retry(struct tbv_peer *peer)
{
	set_bit(tbv_peer_index(peer), to_retry);
	schedule_delayed_work(&retry, RETRY_JIFFIES);
}

static void put_list(struct sk_buff *skb, struct tbv_peer *peer, u32 list_flags)
{
	struct tbv_wire_address_list header = {
		.mark = cpu_to_le64(TBV_ADDRESSES_MARK),
		.incarnation = cpu_to_le64(READ_ONCE(peer->stream.theirs)),
		.version = cpu_to_le32(ours->version),
		.flags = cpu_to_le32(list_flags | (ours->bridged ? TBV_ADDRESSES_BRIDGED : 0)),
	};

	skb_put_data(skb, &header, sizeof(header));
	for (u32 i = 0; i < ours->count; i++) {
		struct tbv_wire_address *wire = skb_put_zero(skb, sizeof(*wire));
		const struct tbv_host_address *place = &ours->places[i];

		memcpy(wire->ip, &place->ip, sizeof(wire->ip));
		memcpy(wire->mac, place->mac, ETH_ALEN);
		wire->vlan = cpu_to_le16(place->vlan);
		wire->prefix_length = place->prefix_length;
		wire->flags = place->on_netdev ? TBV_ADDRESS_ON_NETDEV : 0;
	}
}

static void send_list(struct tbv_peer *peer, u32 list_flags)
{
	struct host_record *record = record_of(peer);
	struct sk_buff *skb;
	unsigned long flags;

	if (!tbv_peer_is_reachable(peer))
		return;
	skb = alloc_skb(sizeof(struct tbv_wire_address_list) +
				TBV_MAX_ADDRESSES * sizeof(struct tbv_wire_address),
			GFP_ATOMIC | __GFP_NOWARN);
	if (!skb) {
		tbv_addresses_retry(peer);
		return;
	}

	write_seqlock_irqsave(&lists_lock, flags);
	WRITE_ONCE(record->told_on, READ_ONCE(peer->stream.ours));
	WRITE_ONCE(record->told_version, ours->version);
	put_list(skb, peer, list_flags);
	write_sequnlock_irqrestore(&lists_lock, flags);

	if (!tbv_skb_send(peer, TBV_DATAGRAM_ECHO_REPLY, skb)) {
		WRITE_ONCE(record->told_on, 0);
		tbv_addresses_retry(peer);
	}
}

static void retry_lists(struct work_struct *work)
{
	struct tbv_peer *peer;

	tbv_for_each_peer(peer) {
		if (test_and_clear_bit(tbv_peer_index(peer), to_retry))
			send_list(peer, TBV_ADDRESSES_ASK);
	}
}

void tbv_addresses_announce(struct tbv_peer *peer)
{
	if (READ_ONCE(record_of(peer)->told_on) != READ_ONCE(peer->stream.ours) ||
	    READ_ONCE(record_of(peer)->told_version) != READ_ONCE(ours->version))
		send_list(peer, 0);
}

static void replace(struct host_record *record, u32 index, const struct tbv_host_address *address)
{
	struct tbv_host_address *place = &record->list.places[index];

	if (!ipv6_addr_any(&place->ip) && !holds(address, &place->ip))
		record->given_up[index] = place->ip;
	*place = *address;
}

static void announce_to_all(void)
{
	struct tbv_peer *peer;

	tbv_for_each_peer(peer)
		tbv_addresses_announce(peer);
}

void tbv_addresses_set(unsigned int index, const struct tbv_host_address *address)
{
	unsigned long flags;

	write_seqlock_irqsave(&lists_lock, flags);
	replace(&records[0], index, address);
	WRITE_ONCE(ours->count, max(ours->count, index + 1));
	WRITE_ONCE(ours->version, ours->version + 1);
	write_sequnlock_irqrestore(&lists_lock, flags);
	announce_to_all();
}

void tbv_addresses_set_bridged(bool bridged)
{
	unsigned long flags;

	write_seqlock_irqsave(&lists_lock, flags);
	WRITE_ONCE(ours->version, ours->version + (ours->bridged != bridged));
	ours->bridged = bridged;
	write_sequnlock_irqrestore(&lists_lock, flags);
	announce_to_all();
}

/* False if the list ends before that place, which is then empty. */
static bool parse_place(struct tbv_host_address *place, const struct sk_buff *skb, u32 index)
{
	struct tbv_wire_address wire;

	*place = (struct tbv_host_address){};
	if (skb_copy_bits(skb, sizeof(struct tbv_wire_address_list) + index * sizeof(wire), &wire,
			  sizeof(wire)))
		return false;
	memcpy(&place->ip, wire.ip, sizeof(wire.ip));
	memcpy(place->mac, wire.mac, ETH_ALEN);
	place->vlan = le16_to_cpu(wire.vlan);
	place->prefix_length = min(wire.prefix_length, ipv6_addr_v4mapped(&place->ip) ? 32 : 128);
	place->on_netdev = wire.flags & TBV_ADDRESS_ON_NETDEV;
	return true;
}

static void keep_list(struct host_record *record, const struct tbv_wire_address_list *header,
		      const struct sk_buff *skb)
{
	u64 incarnation = le64_to_cpu(header->incarnation);
	u32 version = le32_to_cpu(header->version);
	u32 count = 0;

	if (record->heard_on != incarnation) {
		memset(&record->list, 0, sizeof(record->list));
		memset(record->given_up, 0, sizeof(record->given_up));
		record->heard_on = incarnation;
	} else if (tbv_before(version, record->list.version)) {
		return;
	}

	for (u32 i = 0; i < TBV_MAX_ADDRESSES; i++) {
		struct tbv_host_address address;

		count += parse_place(&address, skb, i);
		replace(record, i, &address);
	}
	record->list.version = version;
	record->list.bridged = le32_to_cpu(header->flags) & TBV_ADDRESSES_BRIDGED;
	WRITE_ONCE(record->list.count, count);
}

bool tbv_addresses_receive(struct tbv_peer *peer, struct sk_buff *skb)
{
	struct tbv_wire_address_list header;
	unsigned long flags;

	if (peer->stream.loopback || skb_copy_bits(skb, 0, &header, sizeof(header)) ||
	    header.mark != cpu_to_le64(TBV_ADDRESSES_MARK))
		return false;

	if (le64_to_cpu(header.incarnation) == READ_ONCE(peer->stream.ours)) {
		write_seqlock_irqsave(&lists_lock, flags);
		keep_list(record_of(peer), &header, skb);
		write_sequnlock_irqrestore(&lists_lock, flags);
		if (le32_to_cpu(header.flags) & TBV_ADDRESSES_ASK)
			send_list(peer, 0);
	}
	consume_skb(skb);
	return true;
}

void tbv_addresses_exit(void)
{
	disable_delayed_work_sync(&retry);
}
