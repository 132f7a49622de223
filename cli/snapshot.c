// SPDX-License-Identifier: GPL-2.0
#include <net/if.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "document.h"
#include "fields.h"
#include "module.h"
#include "output.h"
#include "snapshot.h"

/* Far more hosts or links than a module keeps. The work on a map grows with the square. */
#define MAX_MAP_ENTRIES 2048

/* clang-format off */
/* What this program reads. A newer module's other fields pass through untouched. */
static const char *const peer_counters[] = {
	"tx_frames", "tx_data_frames", "retransmits", "tx_reports", "tx_probes", "tx_cancelled",
	"tx_acked", "tx_abandoned", "rx_frames", "rx_data_frames", "rx_duplicates", "rx_reports",
	"rx_probes", "rx_crc_errors", "rx_overruns", "rx_stale", "rx_malformed", "rx_missing",
	"rx_rescued", "rx_stranded", "rx_bad_records", "binds", "peer_timeouts", "rnr_waits",
	"uc_dropped", "uc_expired", "access_errors", "wr_errors", "verbs_tx_bytes",
	"verbs_rx_bytes", "ip_tx_bytes", "ip_rx_bytes", "ip_tx_dropped", "echo_tx_bytes",
	"echo_rx_bytes", NULL
};

/* A module that cannot relay has none of these. */
static const char *const relay_counters[] = {
	"relay_originated", "relay_tx_packets", "relay_tx_bytes", "relay_dropped",
	"relay_rx_packets", "relay_rx_bytes", "relay_forwarded", "relay_delivered",
	"relay_no_route", "relay_refused", "routed_tx_frames", "routed_tx_bytes",
	"routed_rx_frames", "routed_rx_bytes", NULL
};

static const char *const relay_levels[] = { "hops", "relay_queue_packets", NULL };

static const char *const peer_levels[] = {
	"round_trip_ns", "unanswered_ms", "frames_in_flight", "parked_qps", "parked_bytes",
	"refused_qps", "creditless_qps", NULL
};

static const char *const rail_counters[] = {
	"rail_tx_frames", "rail_tx_bytes", "rail_rx_frames", "rail_rx_bytes", NULL
};

static const char *const mac_counters[] = {
	"tx_frames", "tx_cancelled", "rx_frames", "rx_data_frames", "rx_crc_errors", "rx_overruns",
	"rx_malformed", "rx_misfits", "rx_discarded", "rx_rescued", "rx_timeouts", "wr_errors",
	"verbs_tx_messages", "verbs_tx_bytes", "verbs_rx_messages", "verbs_rx_bytes", NULL
};

/* clang-format on */

bool can_relay(struct json_object *snapshot)
{
	return member(member(snapshot, "device"), "relay");
}

static long long nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

struct json_object *snapshot_take(void)
{
	struct json_object *snapshot = new_record();
	struct json_object *device, *peers;
	char netdev[IF_NAMESIZE];
	struct utsname system;

	uname(&system);
	put_text(snapshot, "format", SNAPSHOT_FORMAT);
	put_number(snapshot, "version", SNAPSHOT_VERSION);
	put_text(snapshot, "host", system.nodename);
	put_text(snapshot, "kernel", system.release);
	/* Microseconds stay exact in a reader that has only doubles. */
	put_number(snapshot, "time_us", nanoseconds(CLOCK_REALTIME) / 1000);
	put_number(snapshot, "uptime_us", nanoseconds(CLOCK_BOOTTIME) / 1000);

	device = put(snapshot, "device", module_device());
	put_text(device, "netdev", if_indextoname(number(device, "ifindex"), netdev) ?: "");
	peers = put(snapshot, "peers", module_peers());
	/* The module lists it first. Its name proves nothing, since a peer chooses its own. */
	for (size_t i = 0; i < length(peers); i++)
		put_flag(item(peers, i), "loopback", i == 0);
	put(snapshot, "cables", module_cables());
	put(snapshot, "macs", module_macs());
	if (can_relay(snapshot)) {
		put(snapshot, "hosts", module_hosts());
		put(snapshot, "links", module_links());
	}
	make_printable(snapshot);
	return snapshot;
}

static void need_numbers(struct json_object *record, const char *const *names, const char *path,
			 const char *owner)
{
	for (; *names; names++)
		document_need(record, *names, json_type_int, path, owner);
}

static void check_peer(struct json_object *peer, const char *path)
{
	struct json_object *rails = member(peer, "rails");

	document_need(peer, "name", json_type_string, path, "a peer");
	document_need(peer, "state", json_type_string, path, "a peer");
	document_need(peer, "host_id", json_type_string, path, "a peer");
	need_numbers(peer, peer_counters, path, "a peer");
	need_numbers(peer, peer_levels, path, "a peer");

	if (rails || number(peer, "tx_frames"))
		document_need(peer, "rails", json_type_array, path, "a peer");
	if (length(rails) > DOCUMENT_MAX_TERMS)
		fail("%s: a peer has more rails than any link", path);
	for (size_t i = 0; i < length(rails); i++) {
		document_need(item(rails, i), "rail_state", json_type_string, path, "a rail");
		need_numbers(item(rails, i), rail_counters, path, "a rail");
	}
}

static void check_mac(struct json_object *mac, const char *path)
{
	document_need(mac, "name", json_type_string, path, "a Mac");
	document_need(mac, "state", json_type_string, path, "a Mac");
	document_need(mac, "found_at_us", json_type_int, path, "a Mac");
	need_numbers(mac, mac_counters, path, "a Mac");
}

static void check_entries(struct json_object *snapshot, const char *name, const char *const *texts,
			  const char *const *numbers, const char *path, const char *owner)
{
	struct json_object *entries = member(snapshot, name);

	document_need(snapshot, name, json_type_array, path, "the snapshot");
	if (length(entries) > MAX_MAP_ENTRIES)
		fail("%s: the snapshot has more %s than any cluster", path, name);
	for (size_t i = 0; i < length(entries); i++) {
		for (const char *const *field = texts; *field; field++)
			document_need(item(entries, i), *field, json_type_string, path, owner);
		need_numbers(item(entries, i), numbers, path, owner);
	}
}

static void check_relaying(struct json_object *snapshot, const char *path)
{
	static const char *const host_texts[] = { "name", "host_id", NULL };
	static const char *const host_numbers[] = { "reachable", "hops", NULL };
	static const char *const link_texts[] = { "host_id", "remote_host_id", NULL };
	static const char *const link_numbers[] = { "speed_mbps", "remote_relays", NULL };
	struct json_object *peers = member(snapshot, "peers");

	for (size_t i = 0; i < length(peers); i++) {
		need_numbers(item(peers, i), relay_counters, path, "a peer");
		need_numbers(item(peers, i), relay_levels, path, "a peer");
	}
	check_entries(snapshot, "hosts", host_texts, host_numbers, path, "a host");
	check_entries(snapshot, "links", link_texts, link_numbers, path, "a link");
}

void snapshot_check(struct json_object *snapshot, const char *path)
{
	struct json_object *device = member(snapshot, "device");
	struct json_object *peers = member(snapshot, "peers");

	document_need(snapshot, "host", json_type_string, path, "the snapshot");
	document_need(snapshot, "uptime_us", json_type_int, path, "the snapshot");
	document_need(snapshot, "device", json_type_object, path, "the snapshot");
	document_need(snapshot, "peers", json_type_array, path, "the snapshot");
	document_need(device, "host_id", json_type_string, path, "the device");
	if (length(member(snapshot, "cables")) > DOCUMENT_MAX_TERMS)
		fail("%s: the snapshot has more cables than any host", path);
	for (size_t i = 0; i < length(peers); i++)
		check_peer(item(peers, i), path);
	if (member(snapshot, "macs"))
		document_need(snapshot, "macs", json_type_array, path, "the snapshot");
	for (size_t i = 0; i < length(member(snapshot, "macs")); i++)
		check_mac(item(member(snapshot, "macs"), i), path);
	if (can_relay(snapshot))
		check_relaying(snapshot, path);
}

struct json_object *snapshot_read(const char *path)
{
	struct json_object *snapshot =
		document_read(path, SNAPSHOT_FORMAT, SNAPSHOT_VERSION, "tbverbs counters");

	snapshot_check(snapshot, path);
	return snapshot;
}

const char *snapshot_host_id(struct json_object *snapshot)
{
	return text(member(snapshot, "device"), "host_id");
}

bool is_loopback(struct json_object *peer)
{
	return number(peer, "loopback");
}

bool is_idle_loopback(struct json_object *peer)
{
	return is_loopback(peer) && !number(peer, "tx_data_frames");
}

bool is_routed(struct json_object *peer)
{
	return number(peer, "hops") > 1;
}

bool leads_to(struct json_object *cable, struct json_object *peer)
{
	if (member(cable, "host_id"))
		return text_is(cable, "host_id", text(peer, "host_id"));
	return text_is(cable, "remote_name", text(peer, "name"));
}

bool is_waiting(struct json_object *peer)
{
	return text_is(peer, "state", "up") && !is_loopback(peer) && !rails_in_state(peer, "up");
}

struct json_object *same_peer(struct json_object *snapshot, struct json_object *other,
			      struct json_object *peer_in_other)
{
	for (size_t i = 0; i < length(member(other, "peers")); i++)
		if (item(member(other, "peers"), i) == peer_in_other)
			return item(member(snapshot, "peers"), i);
	return NULL;
}

/* With its table full, the module gives a departed peer's place to a new one. */
static bool replaced(struct json_object *peer, struct json_object *earlier)
{
	return !text_is(peer, "host_id", text(earlier, "host_id")) &&
	       number(peer, "tx_frames") < number(earlier, "tx_frames");
}

static void subtract(struct json_object *record, struct json_object *earlier,
		     const char *const *names)
{
	for (; *names; names++) {
		long long before = number(earlier, *names), after = number(record, *names);

		if (after < before)
			fail("%s fell from %lld to %lld; a snapshot must have been edited", *names,
			     before, after);
		put_number(record, *names, after - before);
	}
}

/* A replug starts a Mac's counters again. */
static void subtract_macs(struct json_object *macs, struct json_object *earlier_macs)
{
	for (size_t i = 0; i < length(macs); i++) {
		struct json_object *mac = item(macs, i);
		struct json_object *earlier = find(earlier_macs, "name", text(mac, "name"));

		if (number(earlier, "found_at_us") == number(mac, "found_at_us"))
			subtract(mac, earlier, mac_counters);
	}
}

struct json_object *snapshot_difference(struct json_object *before, struct json_object *after)
{
	struct json_object *change = NULL;
	struct json_object *peers;

	if (strcmp(snapshot_host_id(before), snapshot_host_id(after)) != 0)
		fail("the module was reloaded meanwhile");
	if (json_object_deep_copy(after, &change, NULL))
		fail("out of memory");
	put_number(change, "interval_us", number(after, "uptime_us") - number(before, "uptime_us"));

	peers = member(change, "peers");
	for (size_t i = 0; i < length(peers); i++) {
		struct json_object *peer = item(peers, i),
				   *earlier = item(member(before, "peers"), i);
		struct json_object *rails = member(peer, "rails");

		if (replaced(peer, earlier))
			continue;
		subtract(peer, earlier, peer_counters);
		if (can_relay(change)) {
			subtract(peer, earlier, relay_counters);
			put_number(peer, "relay_queue_before",
				   number(earlier, "relay_queue_packets"));
		}
		for (size_t j = 0; j < length(rails); j++)
			subtract(item(rails, j), item(member(earlier, "rails"), j), rail_counters);
	}
	subtract_macs(member(change, "macs"), member(before, "macs"));
	return change;
}

long long sum_of_rails(struct json_object *peer, const char *name)
{
	struct json_object *rails = member(peer, "rails");
	long long sum = 0;

	for (size_t i = 0; i < length(rails); i++)
		sum += number(item(rails, i), name);
	return sum;
}

long long rails_in_state(struct json_object *peer, const char *state)
{
	struct json_object *rails = member(peer, "rails");
	long long count = 0;

	for (size_t i = 0; i < length(rails); i++)
		count += text_is(item(rails, i), "rail_state", state);
	return count;
}

long long sum_of_cables(struct json_object *snapshot, struct json_object *peer, const char *name)
{
	struct json_object *cables = member(snapshot, "cables");
	long long sum = 0;

	for (size_t i = 0; i < length(cables); i++)
		if (text_is(item(cables, i), "host_id", text(peer, "host_id")))
			sum += number(item(cables, i), name);
	return sum;
}
