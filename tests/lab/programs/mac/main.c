// SPDX-License-Identifier: GPL-2.0
/* tbv-mac HOST CASE NUMBER...: runs one case on tbvmac0, against mac-peer on that host. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "channel.h"
#include "refusals.h"

#define MAX_QPS 8

struct device device;
const char *mac_host;

static char **arguments;
static sigset_t go_on;

void report_failure(const char *message)
{
	printf("FAILED: %s\n", message);
	exit(1);
}

static size_t next_number(void)
{
	CHECK(*arguments);
	return strtoul(*arguments++, NULL, 10);
}

/* The test looks at the state meanwhile, or sets a fault. */
static void wait_for_test(void)
{
	int signal;

	puts("waiting");
	CHECK(!sigwait(&go_on, &signal));
}

static void exchange(struct channel *channel, size_t size, unsigned int count)
{
	post_receives(channel, size, count);
	post_sends(channel, size, count);
	check_echoes(channel, size, count);
}

/* FIRST LAST STEP, any number of times */
static void echo_sizes(void)
{
	struct channel channel;

	channel_open(&channel, MAX_MESSAGE);
	while (*arguments) {
		size_t first = next_number(), last = next_number(), step = next_number();

		if (last <= FRAME)
			order_echoes(&channel, FRAME, (last - first) / step + 1);
		for (size_t size = first; size <= last; size += step) {
			if (last > FRAME)
				order_echoes(&channel, size, 1);
			exchange(&channel, size, 1);
		}
	}
	channel_close(&channel);
}

/* SIZE DEPTH ROUNDS. It waits for the test once connected. */
static void stream(void)
{
	size_t size = next_number(), depth = next_number();
	size_t rounds = next_number();
	struct channel channel;

	channel_open(&channel, size * depth);
	order_echoes(&channel, size, depth * rounds);
	wait_for_test();
	while (rounds--)
		exchange(&channel, size, depth);
	channel_close(&channel);
}

/* SIZE COUNT */
static void receive_late(void)
{
	size_t size = next_number(), count = next_number();
	struct channel channel;

	channel_open(&channel, size * count);
	order_echoes(&channel, size, count);
	post_sends(&channel, size, count);
	wait_for_test();
	post_receives(&channel, size, count);
	check_echoes(&channel, size, count);
	channel_close(&channel);
}

/* SIZE COUNT */
static void let_the_mac_receive_late(void)
{
	size_t size = next_number(), count = next_number();
	struct channel channel;

	channel_open(&channel, size * count);
	post_receives(&channel, size, count);
	post_sends(&channel, size, count);
	wait_for_test();
	CHECK_EQUAL(ibv_poll_cq(channel.sent, 1, &(struct ibv_wc){ 0 }), 0);
	order_echoes(&channel, size, count);
	check_echoes(&channel, size, count);
	channel_close(&channel);
}

/* One QP leaves sends in its ring, and another leaves messages that it never received. */
static void abandon(void)
{
	struct channel channel;

	for (int received_by_mac = 0; received_by_mac < 2; received_by_mac++) {
		channel_open(&channel, 8 * FRAME);
		if (received_by_mac)
			order_echoes(&channel, 2 * FRAME, 4);
		post_sends(&channel, 2 * FRAME, 4);
		wait_for_test();
		channel_close(&channel);

		channel_open(&channel, 2 * FRAME);
		order_echoes(&channel, 2 * FRAME, 1);
		exchange(&channel, 2 * FRAME, 1);
		channel_close(&channel);
	}
}

/* The second time, the two ends' numbers are in opposite orders. */
static void use_every_qp(void)
{
	struct channel channels[MAX_QPS];
	struct ibv_device_attr attr;
	int count;

	CHECK(!ibv_query_device(device.context, &attr));
	count = MIN(attr.max_qp, MAX_QPS);
	for (int reversed = 0; reversed < 2; reversed++) {
		for (int i = 0; i < count; i++)
			channel_create(&channels[i], 8 * (size_t)FRAME * MAX_QPS);
		CHECK(!create_qp(IBV_QPT_UC, channels->sent, channels->sent) && errno == EBUSY);
		for (int i = 0; i < count; i++)
			channel_connect(&channels[reversed ? count - 1 - i : i]);
		for (int i = 0; i < count; i++) {
			size_t size = 1 + i * FRAME;

			printf("%#x %#x\n", channels[i].qp->qp_num, channels[i].partner);
			order_echoes(&channels[i], size, 8);
			post_receives(&channels[i], size, 8);
			post_sends(&channels[i], size, 8);
		}
		for (int i = 0; i < count; i++)
			check_echoes(&channels[i], 1 + i * FRAME, 8);
		for (int i = 0; i < count; i++)
			channel_close(&channels[i]);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "sizes", echo_sizes },	{ "stream", stream },
		{ "late-here", receive_late },	{ "late-there", let_the_mac_receive_late },
		{ "abandon", abandon },		{ "every-qp", use_every_qp },
		{ "refusals", check_refusals },
	};

	setlinebuf(stdout);
	sigemptyset(&go_on);
	sigaddset(&go_on, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go_on, NULL);
	for (size_t i = 0; argc > 2 && i < COUNT_OF(cases); i++) {
		if (strcmp(argv[2], cases[i].name))
			continue;
		mac_host = argv[1];
		device_open(&device, "tbvmac0");
		arguments = argv + 3;
		cases[i].run();
		return 0;
	}
	fail("usage: tbv-mac HOST CASE NUMBER...");
}
