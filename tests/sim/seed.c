// SPDX-License-Identifier: GPL-2.0
/* One seed, from its choice of hardware to the final accounts. */
#include <stdio.h>

#include "program.h"

/* With the faults over, only a timer that has backed off may keep a program waiting. */
#define STALL_LIMIT (900 * MS)
#define HANDSHAKE_LIMIT (4 * SECOND)

static struct timer chatter;
static unsigned int datagrams_left;

static void choose_physics(struct physics *physics)
{
	physics->rail_mbit = one_of(1000, 11000, 31000);
	physics->cable_mbit = one_of(20000, 40000);
	physics->flight = one_of(US, 3 * US, 3 * US, 100 * US);
	physics->skew = one_of(0, 2 * US, 40 * US);
	physics->interrupt = one_of(200, US, 10 * US, 128 * US);
	physics->throttle = one_of(0, 4 * US, 16 * US);
	physics->copy = one_of(0, 2 * US, 20 * US);
	physics->slow_copy = one_of(0, 0, 8);
	physics->late_reap = one_of(0, 2);
	physics->clock_lag = one_of(0, 0, 2 * US);
	physics->contexts = between(1, MAX_CONTEXTS);
	physics->depth = one_of(2, 4, 16, 96);
}

static void add_hosts(unsigned int count)
{
	u32 timeout_ms = one_of(10000, 10000, 5000);

	for (unsigned int i = 0; i < count; i++) {
		struct tbv_host *host = &host_add()->engine;

		host->window = one_in(32) ? TBV_MAX_WINDOW : one_of(TBV_MIN_WINDOW, 24, 64);
		host->peer_timeout_ms = timeout_ms;
		host->uc_rnr_budget_ms = one_of(0, 0, 0, 1);
		host->supplemental_poll = !one_in(8);
		host->e2e = one_in(3);
		world.hosts[i].unexpected_order = one_of(0, 0, 1, 4);
	}
}

static void add_cables(struct host *a, struct host *b)
{
	/* Many rails cost a seed most of its time, and matter little to a mesh. */
	if (a->mesh && !one_in(8)) {
		cable_add(a, b, between(1, 2), 2);
		return;
	}
	for (int count = one_in(4) ? 2 : 1; count; count--) {
		u32 rails = one_of(1, 1, 2, 2, 3, 4);

		cable_add(a, b, rails, one_in(4) ? between(1, TBV_CABLE_RAILS) : rails);
	}
}

static void add_peers(void)
{
	struct host *hosts = world.hosts;

	for (unsigned int i = 1; i < world.host_count; i++)
		add_cables(&hosts[i - 1], &hosts[i]);
	if (world.host_count > 2 && one_in(2))
		add_cables(&hosts[0], &hosts[world.host_count - 1]);
	if (one_in(10))
		host_peer(&hosts[0], &hosts[0]);
}

static bool cabled(const struct host *a, const struct host *b)
{
	for_each_peer(peer)
		if (peer->host == a && peer->far->host == b && peer->port_count)
			return true;
	return false;
}

/* A chain or a random tree, and then some cables more, of which the first may close a ring. */
static void add_any_cabling(void)
{
	struct host *hosts = world.hosts, *last = &hosts[world.host_count - 1];
	bool chain = !one_in(3);

	for (unsigned int i = 1; i < world.host_count; i++)
		add_cables(&hosts[chain ? i - 1 : below(i)], &hosts[i]);
	if (!one_in(3) && !cabled(hosts, last))
		add_cables(hosts, last);
	for (unsigned int more = skewed(world.host_count / 2); more; more--) {
		struct host *a = &hosts[below(world.host_count)],
			    *b = &hosts[below(world.host_count)];

		if (a != b && !cabled(a, b))
			add_cables(a, b);
	}
}

static void add_mesh(void)
{
	add_hosts(one_in(200) ? between(7, 10) : one_of(3, 3, 3, 3, 4, 4, 4, 4, 4, 5, 5, 6));
	world_relay();
	world.keyed = one_in(4);
	for (unsigned int i = 0; world.keyed && i < world.host_count; i++)
		host_set_keys(&world.hosts[i], one_in(2) ? "k" : "jk", true);
	add_any_cabling();
	/* So that a program can be waiting for any pair. */
	for (unsigned int i = 0; i < world.host_count; i++)
		for (unsigned int j = 0; j < i; j++)
			host_peer(&world.hosts[j], &world.hosts[i]);
}

static void chatters(struct timer *timer)
{
	struct peer *peer = world.peers[below(world.peer_count)];
	u32 length = 8 + (one_in(16) ? below(TBV_MAX_DATAGRAM - 7) : skewed(12000));

	actor = peer->host->engine.name;
	if (now >= peer->host->paused_until)
		datagram_send(peer, below(TBV_DATAGRAM_ECHO + 1), length);
	if (--datagrams_left)
		timer_arm(timer, now + skewed(200 * US));
}

static u64 stall_limit(void)
{
	u64 limit = world.disturbed || !rails_up() ? HANDSHAKE_LIMIT : STALL_LIMIT;

	for_each_peer(peer)
		if (peer->stream_may_end)
			return limit + peer->host->engine.peer_timeout_ms * MS;
	return limit;
}

static void run_until(bool (*done)(void), const char *what)
{
	while (!done()) {
		run_step(NEVER);
		if (now - world.progress_at < STALL_LIMIT || !faults_over() ||
		    now - world.progress_at < stall_limit() || done())
			continue;
		programs_describe();
		meshes_describe();
		fail("stalled, waiting for %s", what);
	}
}

static bool damage_payload(struct ring *ring, u8 *bytes, u32 length)
{
	if (length == TBV_FRAME_SIZE)
		bytes[length - 16]++;
	return false;
}

void run_seed(u64 seed, bool mesh, bool sabotage)
{
	char label[48];

	snprintf(label, sizeof(label), "--seed %llu%s%s", seed, mesh ? " --mesh" : "",
		 sabotage ? " --sabotage" : "");
	run_begin(label, seed);
	world_begin();
	world.tap = sabotage ? damage_payload : NULL;
	choose_physics(&world.physics);
	world.revocable = one_of(0, 0, 4);
	if (mesh) {
		add_mesh();
	} else {
		add_hosts(one_in(6) ? between(3, 4) : 2);
		add_peers();
	}
	faults_begin();
	programs_begin();
	for (unsigned int count = between(1, 3); count; count--)
		program_add(world.peers[below(world.peer_count)]);
	chatter = (struct timer){ .fire = chatters };
	datagrams_left = 1 + skewed(15);
	if (one_in(2))
		timer_arm(&chatter, now + below(500 * US));

	run_until(programs_done, "the programs");
	timer_arm(&chatter, NEVER);
	faults_end();
	run_until(rails_up, "the rails to come up");
	world_end();
}
