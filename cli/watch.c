// SPDX-License-Identifier: GPL-2.0
/* tbverbs watch */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "commands.h"
#include "fields.h"
#include "snapshot.h"
#include "words.h"

#define ROW "%-12s %-7s %12s %12s %6s %10s %7s %8s %8s\n"
#define ROWS_UNDER_HEADING 20
/* ARP, router solicitations and mDNS stay below this many bytes a second. */
#define IDLE_IP_BYTES 8192

static long long bits_per_second(long long bytes, struct json_object *change)
{
	return (long long)(8e6 * bytes / (number(change, "interval_us") ?: 1));
}

static struct json_object *sample_of(struct json_object *change, struct json_object *peer)
{
	struct json_object *sample = new_record();

	share(sample, change, "time_us");
	share(sample, change, "interval_us");
	share(sample, peer, "name");
	share(sample, peer, "state");
	put_flag(sample, "waiting", is_waiting(peer));
	share(sample, peer, "hops");
	share(sample, peer, "relay_tx_bytes");
	share(sample, peer, "relay_rx_bytes");
	put_number(sample, "tx_bits_per_s",
		   bits_per_second(sum_of_rails(peer, "rail_tx_bytes"), change));
	put_number(sample, "rx_bits_per_s",
		   bits_per_second(sum_of_rails(peer, "rail_rx_bytes"), change));
	put_number(sample, "verbs_bytes",
		   number(peer, "verbs_tx_bytes") + number(peer, "verbs_rx_bytes"));
	put_number(sample, "ip_bytes", number(peer, "ip_tx_bytes") + number(peer, "ip_rx_bytes"));
	share(sample, peer, "round_trip_ns");
	share(sample, peer, "rx_frames");
	share(sample, peer, "rx_missing");
	share(sample, peer, "retransmits");
	share(sample, peer, "rx_rescued");
	return sample;
}

/* Its frames hold only payload, and none is acknowledged or sent again. */
static struct json_object *mac_sample_of(struct json_object *change, struct json_object *mac)
{
	struct json_object *sample = sample_of(change, mac);
	struct phrase name;

	snprintf(name.text, sizeof(name.text), "mac %s", text(mac, "name"));
	put_text(sample, "name", name.text);
	put_flag(sample, "waiting", false);
	put_number(sample, "tx_bits_per_s", bits_per_second(number(mac, "verbs_tx_bytes"), change));
	put_number(sample, "rx_bits_per_s", bits_per_second(number(mac, "verbs_rx_bytes"), change));
	put_number(sample, "rx_missing", number(mac, "rx_crc_errors") + number(mac, "rx_misfits"));
	return sample;
}

static struct phrase percent(long long part, long long rest, int decimals)
{
	struct phrase phrase = { "-" };

	if (part + rest)
		snprintf(phrase.text, sizeof(phrase.text), "%.*f%%", decimals,
			 100.0 * part / (part + rest));
	return phrase;
}

/* 0% has to mean that real traffic went by and none of it was RDMA. */
static struct phrase verbs_share(struct json_object *sample)
{
	long long verbs = number(sample, "verbs_bytes"), ip = number(sample, "ip_bytes");
	double seconds = number(sample, "interval_us") / 1e6;

	if (!verbs && ip < IDLE_IP_BYTES * (seconds > 1 ? seconds : 1))
		return (struct phrase){ "-" };
	if (verbs && verbs * 99 < ip)
		return (struct phrase){ "<1%" };
	return percent(verbs, ip, 0);
}

static const char *state_in_words(struct json_object *sample)
{
	if (number(sample, "waiting"))
		return "waiting";
	if (text_is(sample, "state", "binding") || text_is(sample, "state", "probing"))
		return "joining";
	if (text_is(sample, "state", "up") && is_routed(sample))
		return "relayed";
	return text(sample, "state");
}

static void print_row(struct json_object *sample)
{
	static unsigned int rows;

	if (rows++ % ROWS_UNDER_HEADING == 0)
		printf(ROW, "peer", "state", "sent", "received", "verbs", "round trip", "loss",
		       "resends", "rescues");
	printf("%-12s %-7s %12s %12s %6s %10s %7s %8lld %8lld\n", text(sample, "name"),
	       state_in_words(sample), bit_rate(number(sample, "tx_bits_per_s")).text,
	       bit_rate(number(sample, "rx_bits_per_s")).text, verbs_share(sample).text,
	       duration(number(sample, "round_trip_ns")).text,
	       percent(number(sample, "rx_missing"), number(sample, "rx_frames"), 2).text,
	       number(sample, "retransmits"), number(sample, "rx_rescued"));
}

static void print_sample(struct json_object *sample, bool json)
{
	if (json)
		print_json_line(sample);
	else
		print_row(sample);
	json_object_put(sample);
}

static void print_change(struct json_object *before, struct json_object *after, bool json)
{
	struct json_object *change = snapshot_difference(before, after);
	struct json_object *peers = member(change, "peers"), *macs = member(change, "macs");
	bool any = length(macs);

	for (size_t i = 0; i < length(peers); i++) {
		if (is_idle_loopback(item(peers, i)))
			continue;
		any = true;
		print_sample(sample_of(change, item(peers, i)), json);
	}
	for (size_t i = 0; i < length(macs); i++)
		print_sample(mac_sample_of(change, item(macs, i)), json);
	if (!any && !json)
		puts("no peer");
	json_object_put(change);
}

enum exit_status run_watch(const struct options *options)
{
	long long ns = (long long)((options->interval > 0 ? options->interval : 1) * 1e9);
	struct timespec pause = { ns / 1000000000, ns % 1000000000 };
	struct json_object *before = snapshot_take();

	/* Not on standard output, which stays a table. */
	if (!options->json)
		fputs(ABOUT_COLUMNS "\n\n", stderr);
	for (long done = 0; !options->count || done < options->count; done++) {
		struct json_object *after;

		nanosleep(&pause, NULL);
		after = snapshot_take();
		/* A reload starts the counters again. */
		if (!strcmp(snapshot_host_id(before), snapshot_host_id(after)))
			print_change(before, after, options->json);
		json_object_put(before);
		before = after;
		if (fflush(stdout))
			break;
	}
	json_object_put(before);
	return EXIT_FINE;
}
