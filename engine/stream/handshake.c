// SPDX-License-Identifier: GPL-2.0
/*
 * The handshake and the negotiation of rails. The control channel loses and repeats packets, so
 * each HELLO states everything, and an end repeats its own until the other echoes its serial and
 * the stream is bound.
 */
#include <asm/byteorder.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "internal.h"

#define FIRST_REPEAT (20 * NSEC_PER_MSEC)
#define SLOWEST_REPEAT NSEC_PER_SEC

static void encode_hello(struct tbv_wire_hello *wire, const struct tbv_hello *hello)
{
	wire->min_version = cpu_to_le16(hello->min_version);
	wire->max_version = cpu_to_le16(hello->max_version);
	wire->flags = cpu_to_le32(hello->flags);
	wire->host_id = cpu_to_le64(hello->host_id);
	memcpy(wire->from_router, hello->from_router, TBV_ROUTER_ID_SIZE);
	memcpy(wire->to_router, hello->to_router, TBV_ROUTER_ID_SIZE);
	memcpy(wire->name, hello->name, TBV_NAME_SIZE);
	wire->incarnation = cpu_to_le64(hello->incarnation);
	wire->echo = cpu_to_le64(hello->echo);
	wire->serial = cpu_to_le32(hello->serial);
	wire->heard = cpu_to_le32(hello->heard);
	wire->window = cpu_to_le16(hello->window);
	memcpy(wire->mac, hello->mac, ETH_ALEN);
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++) {
		wire->hops[i] = cpu_to_le16(hello->hops[i]);
		wire->listening[i] = cpu_to_le16(hello->listening[i]);
	}
}

static bool compatible(const struct tbv_hello *hello)
{
	return hello->min_version <= TBV_WIRE_VERSION && hello->max_version >= TBV_WIRE_VERSION;
}

/* The name is printed in logs, terminals and headings, so it must stay one word of text. */
void tbv_name_parse(char name[TBV_NAME_SIZE], const u8 *wire)
{
	memset(name, 0, TBV_NAME_SIZE);
	name[0] = '?';
	for (unsigned int i = 0; i < TBV_NAME_SIZE - 1 && wire[i]; i++)
		name[i] = wire[i] > ' ' && wire[i] <= '~' && !strchr("()", wire[i]) ? wire[i] : '?';
}

static bool parse_settings(struct tbv_hello *hello, const struct tbv_wire_hello *wire)
{
	hello->incarnation = le64_to_cpu(wire->incarnation);
	hello->echo = le64_to_cpu(wire->echo);
	hello->serial = le32_to_cpu(wire->serial);
	hello->heard = le32_to_cpu(wire->heard);
	hello->window = le16_to_cpu(wire->window);
	memcpy(hello->mac, wire->mac, ETH_ALEN);
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++) {
		hello->hops[i] = le16_to_cpu(wire->hops[i]);
		hello->listening[i] = le16_to_cpu(wire->listening[i]);
	}
	return hello->window >= TBV_MIN_WINDOW;
}

bool tbv_hello_parse(struct tbv_hello *hello, const void *bytes, size_t length)
{
	const struct tbv_wire_hello *wire = bytes;

	if (length < offsetof(struct tbv_wire_hello, incarnation))
		return false;

	memset(hello, 0, sizeof(*hello));
	hello->min_version = le16_to_cpu(wire->min_version);
	hello->max_version = le16_to_cpu(wire->max_version);
	hello->flags = le32_to_cpu(wire->flags);
	hello->host_id = le64_to_cpu(wire->host_id);
	memcpy(hello->from_router, wire->from_router, TBV_ROUTER_ID_SIZE);
	memcpy(hello->to_router, wire->to_router, TBV_ROUTER_ID_SIZE);
	tbv_name_parse(hello->name, wire->name);
	if (!hello->host_id || hello->min_version > hello->max_version)
		return false;
	if (!compatible(hello))
		return true;
	return length >= sizeof(*wire) && parse_settings(hello, wire);
}

void tbv_handshake_repeat(struct tbv_handshake *handshake)
{
	handshake->repeat_at = 0;
	handshake->interval = FIRST_REPEAT;
}

void tbv_handshake_init(struct tbv_handshake *handshake, const struct tbv_host *host,
			const u8 *local_router, const u8 *remote_router)
{
	memset(handshake, 0, sizeof(*handshake));
	handshake->host = host;
	INIT_LIST_HEAD(&handshake->node);
	memcpy(handshake->local_router, local_router, TBV_ROUTER_ID_SIZE);
	memcpy(handshake->remote_router, remote_router, TBV_ROUTER_ID_SIZE);
	handshake->serial = tbv_env_random();
	tbv_handshake_announce(handshake);
}

void tbv_handshake_announce(struct tbv_handshake *handshake)
{
	handshake->serial = handshake->serial + 1 ?: 1;
	tbv_handshake_repeat(handshake);
}

void tbv_handshake_close(struct tbv_handshake *handshake)
{
	handshake->closing = true;
	tbv_handshake_announce(handshake);
}

bool tbv_handshake_echoed(const struct tbv_handshake *handshake)
{
	return handshake->remote.heard == handshake->serial;
}

void tbv_handshake_refused(struct tbv_handshake *handshake, const struct tbv_hello *hello)
{
	if (hello->flags & TBV_HELLO_ANSWER)
		handshake->answer_due = true;
}

bool tbv_handshake_carries(const struct tbv_handshake *handshake)
{
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++) {
		const struct tbv_rail *rail = handshake->rails[i];

		if (rail && rail->state == TBV_RAIL_UP && !rail->silent)
			return true;
	}
	return false;
}

void tbv_handshake_stream_changed(struct tbv_handshake *handshake)
{
	handshake->answer_due = true;
	tbv_handshake_repeat(handshake);
}

void tbv_handshake_offer(struct tbv_handshake *handshake, const u16 *hops, unsigned int count)
{
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++)
		handshake->hops[i] = i < count ? hops[i] : 0;
	tbv_handshake_announce(handshake);
}

void tbv_handshake_join(struct tbv_handshake *handshake, struct tbv_stream *stream)
{
	handshake->stream = stream;
	list_add_tail(&handshake->node, &stream->handshakes);
	tbv_handshake_stream_changed(handshake);
}

void tbv_handshake_leave(struct tbv_handshake *handshake)
{
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++)
		tbv_handshake_stop_rail(handshake, i);
	list_del_init(&handshake->node);
	handshake->stream = NULL;
	handshake->offer_to = 0;
	handshake->refused_ours = 0;
}

/* Cables that have fallen silent must leave rails for the routes, which have a handshake too. */
static unsigned int most_rails(struct tbv_stream *stream)
{
	size_t cables = list_count_nodes(&stream->handshakes) - 1;

	if (!stream->routes_need_rails || !cables)
		return TBV_CABLE_RAILS;
	return clamp_t(size_t, (TBV_MAX_RAILS - TBV_MAX_ROUTES) / cables, 1, TBV_CABLE_RAILS);
}

bool tbv_handshake_plan(const struct tbv_handshake *handshake, struct tbv_plan *plan)
{
	const struct tbv_hello *remote = &handshake->remote;

	memset(plan, 0, sizeof(*plan));
	if (!handshake->stream || !remote->host_id || handshake->problem != TBV_CABLE_FINE)
		return false;

	/* Both ends must ask: a ring that waits for credits hangs if the far one grants none. */
	plan->e2e = handshake->host->e2e && (remote->flags & TBV_HELLO_ASK_E2E);
	for (unsigned int i = 0; i < TBV_CABLE_RAILS && handshake->hops[i] && remote->hops[i]; i++)
		plan->in_hops[plan->rails++] = remote->hops[i];
	plan->rails = min_t(unsigned int, plan->rails, most_rails(handshake->stream));
	return true;
}

/* Sending to a hop that the far end has not enabled can hang a controller. */
static bool rail_ready(const struct tbv_handshake *handshake, unsigned int index)
{
	const struct tbv_rail *rail = handshake->rails[index];
	const struct tbv_hello *remote = &handshake->remote;

	if (handshake->host->port_down || handshake->stream->state < TBV_STREAM_PROBING ||
	    remote->host_id != handshake->stream->host_id)
		return false;
	if (rail->is_route)
		return true;
	return handshake->hops[index] && remote->listening[index] == handshake->hops[index] &&
	       remote->hops[index] == rail->in_hop &&
	       rail->e2e == !!(remote->flags & TBV_HELLO_RUNS_E2E);
}

void tbv_handshake_update_rails(struct tbv_handshake *handshake, u64 now)
{
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++) {
		struct tbv_rail *rail = handshake->rails[i];

		if (!rail)
			continue;
		if (rail_ready(handshake, i))
			tbv_rail_open(rail, now);
		else
			tbv_rail_close(rail);
	}
}

void tbv_handshake_host_changed(struct tbv_handshake *handshake, u64 now)
{
	tbv_handshake_announce(handshake);
	tbv_handshake_update_rails(handshake, now);
}

void tbv_handshake_start_rail(struct tbv_handshake *handshake, unsigned int index,
			      struct tbv_rail *rail, u64 now)
{
	WARN_ON_ONCE(handshake->rails[index] || rail->state != TBV_RAIL_DOWN);
	handshake->rails[index] = rail;
	tbv_handshake_announce(handshake);
	tbv_handshake_update_rails(handshake, now);
}

void tbv_handshake_stop_rail(struct tbv_handshake *handshake, unsigned int index)
{
	if (!handshake->rails[index])
		return;
	tbv_rail_close(handshake->rails[index]);
	handshake->rails[index] = NULL;
	tbv_handshake_announce(handshake);
}

static enum tbv_cable_problem find_problem(const struct tbv_handshake *handshake)
{
	if (!compatible(&handshake->remote))
		return TBV_CABLE_NO_COMMON_VERSION;
	if (handshake->remote.host_id == handshake->host->id ||
	    !memcmp(handshake->remote.mac, handshake->host->mac, ETH_ALEN))
		return TBV_CABLE_SAME_ADDRESS;
	return TBV_CABLE_FINE;
}

static void learn_identity(struct tbv_stream *stream, const struct tbv_hello *hello)
{
	if (stream->host_id == hello->host_id && !memcmp(stream->mac, hello->mac, ETH_ALEN) &&
	    !memcmp(stream->name, hello->name, TBV_NAME_SIZE))
		return;
	stream->host_id = hello->host_id;
	memcpy(stream->mac, hello->mac, ETH_ALEN);
	memcpy(stream->name, hello->name, TBV_NAME_SIZE);
	tbv_env_stream_changed(stream);
}

static bool may_bind(const struct tbv_handshake *handshake)
{
	return !handshake->closing && !handshake->host->port_down &&
	       !(handshake->remote.flags & TBV_HELLO_PORT_DOWN);
}

/* Acts on the pair of incarnations that a HELLO names: refuses, offers, binds or confirms. */
static void shake_hands(struct tbv_handshake *handshake, const struct tbv_hello *hello, u64 now)
{
	struct tbv_stream *stream = handshake->stream;
	bool our_pair = stream->state != TBV_STREAM_DOWN && hello->echo == stream->ours &&
			hello->incarnation == stream->theirs;

	if (hello->flags & TBV_HELLO_REFUSE) {
		if (our_pair)
			tbv_stream_end(stream);
		return;
	}
	if (!hello->echo) {
		handshake->offer_to = may_bind(handshake) ? hello->incarnation : 0;
		return;
	}
	if (hello->echo == stream->next_incarnation && may_bind(handshake)) {
		learn_identity(stream, hello);
		stream->reads_length = hello->flags & TBV_HELLO_READS_LENGTH;
		tbv_stream_bind(stream, hello->incarnation, hello->window, now);
		our_pair = true;
	}
	if (!(hello->flags & TBV_HELLO_BOUND))
		return;
	if (our_pair) {
		tbv_stream_confirm(stream, now);
	} else {
		handshake->refused_ours = hello->echo;
		handshake->refused_theirs = hello->incarnation;
	}
}

/*
 * A serial that runs backwards means either a delayed copy, or a far end that has restarted its
 * handshake. To tell them apart we raise our own serial: only a live far end can echo that.
 */
static bool may_be_late(struct tbv_handshake *handshake, const struct tbv_hello *hello)
{
	if (hello->host_id != handshake->remote.host_id ||
	    !tbv_before(hello->serial, handshake->remote.serial))
		return false;
	if (!handshake->doubted_at) {
		tbv_handshake_announce(handshake);
		handshake->doubted_at = handshake->serial;
	}
	return !hello->heard ||
	       hello->heard - handshake->doubted_at > handshake->serial - handshake->doubted_at;
}

void tbv_handshake_receive(struct tbv_handshake *handshake, const struct tbv_hello *hello, u64 now)
{
	struct tbv_stream *stream = handshake->stream;

	lockdep_assert_held(stream->lock);
	handshake->heard = hello->serial;
	if (hello->flags & TBV_HELLO_ANSWER)
		handshake->answer_due = true;
	if (may_be_late(handshake, hello))
		return;

	/* The far module was reloaded, or this is a late packet. Its next HELLO will tell which. */
	if (hello->host_id != handshake->remote.host_id)
		tbv_handshake_announce(handshake);
	handshake->doubted_at = 0;
	handshake->remote = *hello;
	handshake->problem = find_problem(handshake);

	if (handshake->problem != TBV_CABLE_FINE)
		tbv_stream_end(stream);
	if (stream->state == TBV_STREAM_DOWN || stream->host_id == hello->host_id)
		learn_identity(stream, hello);
	if (handshake->problem == TBV_CABLE_FINE && hello->incarnation)
		shake_hands(handshake, hello, now);
	tbv_handshake_update_rails(handshake, now);
}

static bool wants_answer(const struct tbv_handshake *handshake)
{
	if (handshake->problem == TBV_CABLE_NO_COMMON_VERSION)
		return false;
	if (!handshake->stream || !tbv_handshake_echoed(handshake))
		return true;
	return handshake->problem == TBV_CABLE_FINE &&
	       handshake->stream->state < TBV_STREAM_PROBING && may_bind(handshake);
}

u64 tbv_handshake_deadline(const struct tbv_handshake *handshake)
{
	if (handshake->answer_due || handshake->offer_to || handshake->refused_ours)
		return 0;
	return wants_answer(handshake) ? handshake->repeat_at : TBV_NEVER;
}

static void fill_settings(const struct tbv_handshake *handshake, struct tbv_hello *hello)
{
	const struct tbv_host *host = handshake->host;

	hello->min_version = TBV_WIRE_VERSION;
	hello->max_version = TBV_WIRE_VERSION;
	hello->flags = TBV_HELLO_READS_LENGTH | (host->e2e ? TBV_HELLO_ASK_E2E : 0) |
		       (host->port_down ? TBV_HELLO_PORT_DOWN : 0) |
		       (host->relays ? TBV_HELLO_RELAYS : 0);
	hello->host_id = host->id;
	memcpy(hello->from_router, handshake->local_router, TBV_ROUTER_ID_SIZE);
	memcpy(hello->to_router, handshake->remote_router, TBV_ROUTER_ID_SIZE);
	memcpy(hello->name, host->name, TBV_NAME_SIZE);
	hello->serial = handshake->serial;
	hello->heard = handshake->heard;
	hello->window = host->window;
	memcpy(hello->mac, host->mac, ETH_ALEN);
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++) {
		const struct tbv_rail *rail = handshake->rails[i];

		hello->hops[i] = handshake->hops[i];
		hello->listening[i] = rail && !host->port_down ? rail->in_hop : 0;
		if (rail && rail->e2e)
			hello->flags |= TBV_HELLO_RUNS_E2E;
	}
}

/* Only a HELLO that the timer sends asks for an answer, or two ends would answer for ever. */
static void fill_binding(struct tbv_handshake *handshake, struct tbv_hello *hello, u64 now)
{
	const struct tbv_stream *stream = handshake->stream;

	handshake->answer_due = false;
	if (wants_answer(handshake) && now >= handshake->repeat_at) {
		hello->flags |= TBV_HELLO_ANSWER;
		handshake->repeat_at = now + handshake->interval;
		handshake->interval = min_t(u64, 2 * handshake->interval, SLOWEST_REPEAT);
	}
	if (!stream)
		return;
	if (stream->state == TBV_STREAM_DOWN && !handshake->closing) {
		hello->incarnation = may_bind(handshake) ? stream->next_incarnation : 0;
		return;
	}
	hello->flags |= handshake->closing ? TBV_HELLO_REFUSE : TBV_HELLO_BOUND;
	hello->incarnation = stream->ours;
	hello->echo = stream->theirs;
}

bool tbv_handshake_next_hello(struct tbv_handshake *handshake, struct tbv_wire_hello *wire, u64 now)
{
	struct tbv_hello hello = {};

	if (tbv_handshake_deadline(handshake) > now)
		return false;

	fill_settings(handshake, &hello);
	if (handshake->refused_ours) {
		hello.flags |= TBV_HELLO_REFUSE;
		hello.incarnation = handshake->refused_ours;
		hello.echo = handshake->refused_theirs;
		handshake->refused_ours = 0;
	} else if (handshake->offer_to) {
		hello.incarnation = handshake->stream->next_incarnation;
		hello.echo = handshake->offer_to;
		handshake->offer_to = 0;
	} else {
		fill_binding(handshake, &hello, now);
	}
	encode_hello(wire, &hello);
	return true;
}
