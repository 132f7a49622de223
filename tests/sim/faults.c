// SPDX-License-Identifier: GPL-2.0
/* The faults of a seed. They strike by the count of frames, so that they meet traffic. */
#include "program.h"

#define MAX_FAULTS 4

struct fault {
	struct timer repair;
	struct port *port;
	struct ring *ring;
};

static unsigned int faults_left;
static u64 calm_at;
static struct timer calm;
static bool over;

/* A mesh spends many frames on its map and its routes before any program sends. */
static u32 frames_scale(void)
{
	return world.hosts[0].mesh ? 2 * world.host_count : 1;
}

bool faults_over(void)
{
	return over;
}

/*
 * How long an outage lasts. A stream may end only once the outages together come
 * near the timeout, with room for the keepalive before and the handshake after.
 */
static u64 outage(void)
{
	u64 timeout = world.hosts[0].engine.peer_timeout_ms * MS;
	u64 length = one_in(4) ? below(timeout / MS * 3 / 2) * MS : skewed(20 * MS);

	world.disturbed = true;
	calm_at = max(calm_at, now + length + 1);
	timer_arm(&calm, calm_at);
	if (calm_at + 3 * SECOND > timeout + SECOND)
		for_each_peer(peer)
			peer->stream_may_end = true;
	return length;
}

static void replugs(struct timer *timer)
{
	cable_plug(container_of(timer, struct fault, repair)->port);
}

static void revives_cable(struct timer *timer)
{
	struct port *port = container_of(timer, struct fault, repair)->port;

	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++)
		port->rings[i].dead = false;
}

static void revives_rail(struct timer *timer)
{
	struct ring *ring = container_of(timer, struct fault, repair)->ring;

	note("the rail works again");
	ring->dead = false;
	ring->stuck = false;
	ring_resume(ring);
}

static void repair_later(struct fault *fault, void (*repair)(struct timer *timer))
{
	fault->repair.fire = repair;
	timer_arm(&fault->repair, now + outage());
}

/* Frames on the wire wait, so that they reach the host's next life. */
static void restart(struct host *host)
{
	u64 held_until = now + skewed(2 * MS);

	note("the host restarts");
	outage();
	for_each_peer(peer)
		if (peer->far->host == host && peer->host != host)
			for (unsigned int i = 0; i < TBV_MAX_RAILS; i++)
				if (peer->rings[i])
					peer->rings[i]->held_until = held_until;
	programs_kill(host);
	host_unload(host);
	host->paused_until = 0;
	if (one_in(4))
		host->engine.e2e = !host->engine.e2e;
	host_load(host);
}

static void kill_rail(struct fault *fault, bool for_good)
{
	struct ring *ring = fault->ring;

	ring->stuck = one_in(2);
	ring->dead = !ring->stuck;
	/* It may have been stuck until now, with frames waiting. */
	ring_resume(ring);
	note("the rail %s", ring->stuck ? "is stuck" : "loses everything");
	world.disturbed = true;
	if (!for_good)
		repair_later(fault, revives_rail);
}

static bool hosts_connected(void)
{
	u32 reached = 1;

	for (unsigned int round = 1; round < world.host_count; round++) {
		for (unsigned int i = 0; i < 2 * world.cable_count; i++) {
			const struct port *port = world.cables[i / 2] + i % 2;

			if (!port->abandoned && reached & BIT(port->host->index))
				reached |= BIT(port->far->host->index);
		}
	}
	return reached == BIT(world.host_count) - 1;
}

/* If the hosts can do without the cable, losing it for good must end no stream. */
static void abandon_cable(struct port *port)
{
	bool was = port->abandoned;

	port->abandoned = true;
	port->far->abandoned = true;
	if (was || !hosts_connected()) {
		port->abandoned = was;
		port->far->abandoned = was;
		return;
	}
	world.disturbed = true;
	if (port->plugged && one_in(2)) {
		cable_unplug(port);
		return;
	}
	note("the cable loses every frame for good");
	for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++)
		port->rings[i].dead = true;
}

static void resumes_relaying(struct timer *timer)
{
	host_set_relays(container_of(timer, struct fault, repair)->port->host, true);
}

static void strike_mesh(struct fault *fault)
{
	if (!one_in(3)) {
		abandon_cable(fault->port);
		return;
	}
	host_set_relays(fault->port->host, false);
	repair_later(fault, resumes_relaying);
}

static void strike(struct fault *fault)
{
	struct port *port = fault->port;

	switch (below(7)) {
	case 0:
		fault->ring->burst = 1 + skewed(12);
		note("the rail loses its next %u frames", fault->ring->burst);
		break;
	case 1:
		port->host->paused_until = max(port->host->paused_until, now + outage());
		note("the host pauses for %llu us", (port->host->paused_until - now) / US);
		break;
	case 2:
		note("the cable loses everything from this end");
		for (unsigned int i = 0; i < TBV_CABLE_RAILS; i++)
			port->rings[i].dead = true;
		repair_later(fault, revives_cable);
		break;
	case 3:
		if (!port->plugged)
			break;
		cable_unplug(port);
		repair_later(fault, replugs);
		break;
	case 4:
		restart(port->host);
		break;
	default:
		/* The first rail of a cable always comes back. */
		kill_rail(fault, fault->ring != port->rings && one_in(2));
	}
}

static void strikes(struct timer *timer)
{
	struct fault *fault;

	if (over || timer != &world.on_frame_alarm)
		return;
	fault = arena_zeroed(sizeof(*fault));
	fault->port = world.cables[below(world.cable_count)] + below(2);
	fault->ring = &fault->port->rings[below(fault->port->ring_count)];
	actor = fault->port->host->engine.name;
	if (fault->port->host->mesh && one_in(3))
		strike_mesh(fault);
	else
		strike(fault);
	if (--faults_left)
		world.frame_alarm = world.frames + 1 + skewed(frames_scale() * 60);
}

static void calms(struct timer *timer)
{
	note("the faults end");
	timer_arm(timer, NEVER);
	world.weather = (struct weather){};
	for (unsigned int i = 0; i < world.cable_count; i++)
		for (unsigned int ring = 0; ring < 2 * TBV_CABLE_RAILS; ring++)
			world.cables[i][ring % 2].rings[ring / 2].burst = 0;
	world.progress_at = now;
	over = true;
}

static void choose_weather(struct weather *weather)
{
	if (one_in(8))
		return;
	weather->drop = one_of(0, 300, 30, 10, 10, 3);
	weather->drop_sack = one_of(0, 0, 0, 0, 2, 2, 4, 1);
	weather->corrupt = one_of(0, 0, 100, 10);
	weather->overrun = one_of(0, 0, 0, 30);
	weather->lose_interrupt = one_of(0, 0, 280, 10, 2);
	weather->drop_hello = one_of(0, 0, 10, 3);
	weather->repeat_hello = one_of(0, 10, 2);
	weather->fail_allocation = one_of(0, 0, 8);
}

void faults_begin(void)
{
	over = false;
	choose_weather(&world.weather);
	/* With no SACK or probe getting through, only an end to it lets a stream come up. */
	calm_at = now + (world.weather.drop_sack == 1 ? skewed(20 * MS) : one_of(2, 50, 900) * MS);
	calm = (struct timer){ .fire = calms };
	timer_arm(&calm, calm_at);
	faults_left = one_in(3) ? 0 : between(1, MAX_FAULTS);
	world.on_frame_alarm.fire = strikes;
	if (faults_left)
		world.frame_alarm = 1 + below(frames_scale() * 100);
}

void faults_end(void)
{
	faults_left = 0;
	world.frame_alarm = NEVER;
	while (!over)
		run_step(NEVER);
}
