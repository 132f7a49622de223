// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "fields.h"
#include "output.h"
#include "relay_account.h"

/* The name in the account, and the peers' field that it sums. */
static const char *const parts[][2] = {
	{ "originated", "relay_originated" },	 { "received", "relay_rx_packets" },
	{ "forwarded", "relay_forwarded" },	 { "delivered", "relay_delivered" },
	{ "no_route", "relay_no_route" },	 { "refused", "relay_refused" },
	{ "sent", "relay_tx_packets" },		 { "dropped", "relay_dropped" },
	{ "queued", "relay_queue_packets" },	 { "queued_before", "relay_queue_before" },
	{ "routed_frames", "routed_tx_frames" }, { NULL },
};

/* What went into the queues, less what came out or is still there. */
static void put_balance(struct json_object *account)
{
	put_number(account, "unaccounted",
		   number(account, "queued_before") + number(account, "originated") +
			   number(account, "forwarded") - number(account, "sent") -
			   number(account, "dropped") - number(account, "queued"));
}

struct json_object *relay_account_for(struct json_object *snapshot)
{
	struct json_object *account = new_record();

	share(account, snapshot, "host");
	for (size_t i = 0; parts[i][0]; i++)
		put_number(account, parts[i][0], sum_of(member(snapshot, "peers"), parts[i][1]));
	put_balance(account);
	return account;
}

struct json_object *relay_total_of(struct json_object *accounts)
{
	struct json_object *total = new_record();

	for (size_t i = 0; parts[i][0]; i++)
		put_number(total, parts[i][0], sum_of(accounts, parts[i][0]));
	put_balance(total);
	put_number(total, "between_hosts", number(total, "sent") - number(total, "received"));
	return total;
}

static void print_host(struct json_object *account)
{
	printf("%sRelaying on %s%s\n", colour(BOLD), text(account, "host"), colour(PLAIN));
	printf("  It took %s: %lld for itself, %lld to pass on, %lld with no route, "
	       "%lld refused.\n",
	       counted(number(account, "received"), "packet").text, number(account, "delivered"),
	       number(account, "forwarded"), number(account, "no_route"),
	       number(account, "refused"));
	printf("  With %lld of its own and %lld queued before, it sent %lld, dropped %lld, and "
	       "still holds %lld.\n",
	       number(account, "originated"), number(account, "queued_before"),
	       number(account, "sent"), number(account, "dropped"), number(account, "queued"));
	if (number(account, "unaccounted"))
		printf("  That is off by %lld, as packets passed while the counters were read.\n",
		       number(account, "unaccounted"));
	putchar('\n');
}

static void print_total(struct json_object *total)
{
	long long rest = number(total, "between_hosts") + number(total, "unaccounted");

	printf("%sAcross all relays%s\n", colour(BOLD), colour(PLAIN));
	printf("  %s set out: %lld delivered, %lld dropped, %lld with no route, %lld refused, "
	       "%lld still queued.\n",
	       counted(number(total, "originated") + number(total, "queued_before"), "packet").text,
	       number(total, "delivered"), number(total, "dropped"), number(total, "no_route"),
	       number(total, "refused"), number(total, "queued"));
	if (rest > 0)
		printf("  That leaves %lld: on a cable, sent between the snapshots, or lost when a "
		       "link ended.\n\n",
		       rest);
	else if (rest < 0)
		printf("  That is %lld too many, sent between the snapshots.\n\n", -rest);
	else
		puts("  Every packet is accounted for.\n");
}

static bool took_part(struct json_object *account)
{
	return number(account, "routed_frames") || number(account, "forwarded") ||
	       number(account, "dropped") || number(account, "no_route") ||
	       number(account, "refused");
}

void print_relay_accounts(struct json_object *accounts, struct json_object *total)
{
	for (size_t i = 0; i < length(accounts); i++)
		if (took_part(item(accounts, i)))
			print_host(item(accounts, i));
	if (took_part(total))
		print_total(total);
}
