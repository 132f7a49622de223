// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "account.h"
#include "fields.h"
#include "output.h"

struct part {
	const char *name; /* in the account */
	const char *counter;
	const char *words;
};

static const struct part sent_parts[] = {
	{ "new_data", "tx_data_frames", "with new data" },
	{ "resent", "retransmits", "resent" },
	{ "reports", "tx_reports", "reporting" },
	{ "probes", "tx_probes", "probing" },
	{ NULL },
};

static const struct part arrived_parts[] = {
	{ "new_data", "rx_data_frames", "with new data" },
	{ "duplicates", "rx_duplicates", "duplicated" },
	{ "reports", "rx_reports", "reporting" },
	{ "probes", "rx_probes", "probing" },
	{ "damaged", "rx_crc_errors", "damaged" },
	{ "cut_short", "rx_overruns", "cut short" },
	{ "stale", "rx_stale", "from an earlier link" },
	{ "malformed", "rx_malformed", "malformed" },
	{ NULL },
};

static const struct part data_parts[] = {
	{ "acknowledged", "tx_acked", "acknowledged" },
	{ "abandoned", "tx_abandoned", "abandoned when a link ended" },
	{ "in_flight", "frames_in_flight", "still in flight" },
	{ NULL },
};

static const struct part sent_payload[] = {
	{ "verbs_bytes", "verbs_tx_bytes", "of RDMA" },
	{ "ip_bytes", "ip_tx_bytes", "of IP" },
	{ "echo_bytes", "echo_tx_bytes", "of echoes" },
	{ "relay_bytes", "relay_tx_bytes", "of relay packets" },
	{ NULL },
};

static const struct part arrived_payload[] = {
	{ "verbs_bytes", "verbs_rx_bytes", "of RDMA" },
	{ "ip_bytes", "ip_rx_bytes", "of IP" },
	{ "echo_bytes", "echo_rx_bytes", "of echoes" },
	{ "relay_bytes", "relay_rx_bytes", "of relay packets" },
	{ NULL },
};

static void put_parts(struct json_object *record, struct json_object *peer,
		      const struct part *parts)
{
	for (; parts->name; parts++)
		put_number(record, parts->name, number(peer, parts->counter));
}

static long long smaller(long long a, long long b)
{
	return a < b ? a : b;
}

static long long at_least_zero(long long value)
{
	return value > 0 ? value : 0;
}

/* A damaged frame both arrives and leaves a gap. */
static long long vanished(struct json_object *receiver)
{
	return at_least_zero(number(receiver, "rx_missing") - number(receiver, "rx_crc_errors") -
			     number(receiver, "rx_overruns"));
}

static void put_balance(struct json_object *account, struct json_object *sender,
			struct json_object *receiver)
{
	long long gap = number(sender, "tx_frames") - number(receiver, "rx_frames");
	long long cancelled = smaller(number(sender, "tx_cancelled"), at_least_zero(gap));
	long long missing = vanished(receiver);
	/* A cancelled frame may also show as missing. Snapshots taken apart can shrink the gap. */
	long long doubtful = smaller(number(sender, "tx_cancelled"), missing);
	long long lost = missing - smaller(doubtful, at_least_zero(missing + cancelled - gap));

	put_number(account, "cancelled", cancelled);
	put_number(account, "lost", lost);
	put_number(account, "unaccounted", gap - cancelled - lost);
}

static bool has_routed_frames(struct json_object *account)
{
	return number(member(account, "sent"), "routed_frames") ||
	       number(member(account, "arrived"), "routed_frames");
}

static bool has_cable_frames(struct json_object *account)
{
	return number(member(account, "sent"), "cable_frames") ||
	       number(member(account, "arrived"), "cable_frames");
}

static void put_frames(struct json_object *end, long long frames, long long routed)
{
	put_number(end, "frames", frames);
	put_number(end, "cable_frames", frames - routed);
	put_number(end, "routed_frames", routed);
}

static long long gap_in(struct json_object *account, const char *frames)
{
	return number(member(account, "sent"), frames) - number(member(account, "arrived"), frames);
}

/* One end alone cannot split the loss of a pair that has had both a cable and routes. */
static void split_loss(struct json_object *account)
{
	long long lost = number(account, "lost"), cancelled = number(account, "cancelled");
	long long on_cable = has_routed_frames(account) ? 0 : lost;

	if (has_routed_frames(account) && member(account, "sent")) {
		long long gap = gap_in(account, "frames") - cancelled;

		/* After a route changes, its late frames count as missing, and still arrive. */
		lost = smaller(lost, at_least_zero(gap));
		on_cable =
			smaller(lost, at_least_zero(gap_in(account, "cable_frames") - cancelled));
		put_number(account, "lost", lost);
		put_number(account, "unaccounted", gap - lost);
	} else if (has_routed_frames(account) && has_cable_frames(account)) {
		return;
	}
	put_number(account, "lost_on_cable", on_cable);
	put_number(account, "lost_on_routes", lost - on_cable);
}

struct json_object *account_for(const char *from, struct json_object *sender, const char *to,
				struct json_object *receiver)
{
	struct json_object *account = new_record(), *end;

	put_text(account, "from", from);
	put_text(account, "to", to);
	if (sender) {
		end = put(account, "sent", new_record());
		put_frames(end, number(sender, "tx_frames"), number(sender, "routed_tx_frames"));
		put_number(end, "relay_packets", number(sender, "relay_tx_packets"));
		put_parts(end, sender, sent_parts);
		put_parts(end, sender, data_parts);
		put_parts(end, sender, sent_payload);
	}
	if (receiver) {
		end = put(account, "arrived", new_record());
		put_frames(end, number(receiver, "rx_frames"),
			   number(receiver, "routed_rx_frames"));
		put_number(end, "relay_packets", number(receiver, "relay_rx_packets"));
		put_parts(end, receiver, arrived_parts);
		put_number(end, "rescued", number(receiver, "rx_rescued"));
		put_parts(end, receiver, arrived_payload);
		put_number(account, "lost", vanished(receiver));
	}
	if (sender && receiver)
		put_balance(account, sender, receiver);
	if (receiver)
		split_loss(account);
	return account;
}

/* Ends a sentence with the parts that are not zero. */
static void print_parts(struct json_object *record, const struct part *parts, const char *if_none)
{
	const char *separator = ": ";

	for (; parts->name; parts++) {
		if (!number(record, parts->name))
			continue;
		printf("%s%lld %s", separator, number(record, parts->name), parts->words);
		separator = ", ";
		if_none = "";
	}
	printf("%s.\n", if_none);
}

static void print_ways(struct json_object *account)
{
	struct json_object *end = member(account, "sent") ?: member(account, "arrived");
	char *relays;

	if (!has_routed_frames(account))
		return;
	relays = joined(member(account, "via"), " and via ");
	printf("  Of those %s, %lld went by a cable between the two, and %lld by relays%s%s.\n",
	       member(account, "sent") ? "sent" : "taken", number(end, "cable_frames"),
	       number(end, "routed_frames"), *relays ? ", now via " : "", relays);
	free(relays);
}

static void print_loss(struct json_object *account)
{
	if (number(account, "lost_on_cable"))
		printf("  The cable lost %s.\n",
		       counted(number(account, "lost_on_cable"), "frame").text);
	if (number(account, "lost_on_routes"))
		printf("  The routes lost %s: at a relay, or when a link on the way ended.\n",
		       counted(number(account, "lost_on_routes"), "frame").text);
	if (number(account, "lost") && !member(account, "lost_on_cable"))
		printf("  The cable or the routes lost %s.\n",
		       counted(number(account, "lost"), "frame").text);
}

static void print_balance(struct json_object *account)
{
	long long rest = number(account, "unaccounted");

	if (number(account, "cancelled"))
		printf("  %s never left, because the link stopped.\n",
		       counted(number(account, "cancelled"), "frame").text);
	print_loss(account);

	if (rest > 0)
		printf("  That leaves %s: on the way, sent after the snapshot of %s, or lost with "
		       "nothing behind to show the gap.\n",
		       counted(rest, "frame").text, text(account, "to"));
	else if (rest < 0)
		printf("  That is %s too many, sent outside the time that %s has counted.\n",
		       counted(-rest, "frame").text, text(account, "from"));
	else if (member(account, "unaccounted"))
		puts("  Every frame is accounted for.");
}

void print_account(struct json_object *account)
{
	struct json_object *sent = member(account, "sent"), *arrived = member(account, "arrived");
	const char *from = text(account, "from"), *to = text(account, "to");

	printf("%sFrom %s to %s%s\n", colour(BOLD), from, to, colour(PLAIN));
	if (sent) {
		printf("  %s sent %s", from, counted(number(sent, "frames"), "frame").text);
		print_parts(sent, sent_parts, "");
	}
	if (arrived) {
		printf("  %s took %s", to, counted(number(arrived, "frames"), "frame").text);
		print_parts(arrived, arrived_parts, "");
	}
	if (number(arrived, "rescued"))
		printf("  Polling found %lld of them, which no interrupt had announced.\n",
		       number(arrived, "rescued"));
	print_ways(account);
	print_balance(account);
	if (sent) {
		printf("  Data frames");
		print_parts(sent, data_parts, ": none");
		printf("  Bytes sent");
		print_parts(sent, sent_payload, ": none");
	}
	if (arrived) {
		printf("  Bytes delivered");
		print_parts(arrived, arrived_payload, ": none");
	}
	putchar('\n');
}
