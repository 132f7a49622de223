// SPDX-License-Identifier: GPL-2.0
/* The cluster key: who gets a rail, and what each end knows of why not. */
#include "tests/sim/scenario.h"

#define MOST_RECORDED 64

static struct tbv_wire_keyed_hello recorded[MOST_RECORDED];
static unsigned int recorded_count, replayed_count;

static struct port *plug_keyed(const char *a_keys, const char *b_keys)
{
	world.keyed = true;
	host_set_keys(host_a, a_keys, *a_keys);
	host_set_keys(host_b, b_keys, *b_keys);
	return cable_add(host_a, host_b, 2, 2);
}

static void check_refused(const struct port *port, enum tbv_cable_problem near,
			  enum tbv_cable_problem far)
{
	run_for(5 * SECOND);
	check_equal(port->auth.problem, near);
	check_equal(port->far->auth.problem, far);
	check_true(!port->rings[0].rail && !port->far->rings[0].rail);
}

SCENARIO(key_is_needed_at_both_ends)
{
	struct port *port = plug_keyed("k", "");

	check_refused(port, TBV_CABLE_NO_KEY_THERE, TBV_CABLE_NO_KEY_HERE);
	host_set_keys(host_b, "x", true);
	check_refused(port, TBV_CABLE_WRONG_KEY, TBV_CABLE_WRONG_KEY);
	host_set_keys(host_b, "", true);
	check_refused(port, TBV_CABLE_NO_KEY_THERE, TBV_CABLE_NO_KEY_HERE);
	check_equal(world.frames, 0);

	host_set_keys(host_b, "k", true);
	within(2 * SECOND, rails_up());
	check_true(port->auth.problem == TBV_CABLE_FINE &&
		   port->far->auth.problem == TBV_CABLE_FINE);
}

SCENARIO(key_that_changes_at_one_end_stops_the_rails)
{
	struct port *port = plug_keyed("k", "k");

	within(100 * MS, rails_up());
	world.disturbed = true;
	host_set_keys(host_a, "x", true);
	within(MS, !port->rings[0].rail);
	/* The driver keeps its rings open for a second, while the far end may still send. */
	within(600 * MS, !port->far->rings[0].rail);
	check_refused(port, TBV_CABLE_WRONG_KEY, TBV_CABLE_WRONG_KEY);
}

/* A stranger on another controller can name this cable's routers. */
SCENARIO(key_outlasts_a_strangers_hellos)
{
	struct port *port = plug_keyed("k", "k");

	within(100 * MS, rails_up());
	for (unsigned int i = 0; i < 20; i++) {
		port_send_hello(port->far, &port->far->said, 0);
		run_for(100 * MS);
	}
	run_for(SECOND);
	check_true(port->auth.refused >= 20 && port->auth.problem == TBV_CABLE_FINE);
	check_equal(port->rings[0].rail->counters.stops, 0);
}

static void set_in_turn(const char *keys, bool required)
{
	for (unsigned int i = 0; i < world.host_count; i++) {
		host_set_keys(&world.hosts[i], keys, required);
		run_for(100 * MS);
	}
}

SCENARIO(key_changes_in_two_rounds_with_no_break)
{
	struct port *port = plug_keyed("", "");

	within(100 * MS, rails_up());
	set_in_turn("k", false);
	set_in_turn("k", true);
	set_in_turn("kn", true);
	set_in_turn("n", true);
	set_in_turn("n", false);
	set_in_turn("", false);
	check_true(rails_up());
	check_equal(port->rings[0].rail->counters.stops, 0);
	check_equal(port->far->rings[0].rail->counters.stops, 0);
}

static void record(struct port *port, struct tbv_wire_keyed_hello *message)
{
	if (port->host == host_b && recorded_count < MOST_RECORDED)
		recorded[recorded_count++] = *message;
}

static void replay(struct port *port, struct tbv_wire_keyed_hello *message)
{
	if (port->host == host_b)
		*message = recorded[replayed_count++ % recorded_count];
}

SCENARIO(key_defeats_a_replayed_handshake)
{
	struct port *port;

	world.hello_tap = record;
	port = plug_keyed("k", "k");
	within(100 * MS, rails_up());
	cable_unplug(port);
	world.hello_tap = replay;
	cable_plug(port);
	check_refused(port, TBV_CABLE_REPLAYED, TBV_CABLE_REPLAYED_THERE);
	check_true(replayed_count > recorded_count);

	world.hello_tap = NULL;
	within(3 * SECOND, rails_up());
}

SCENARIO(key_refuses_an_old_hello_on_a_running_cable)
{
	struct port *port;

	world.hello_tap = record;
	port = plug_keyed("k", "k");
	within(100 * MS, rails_up());
	run_for(SECOND);
	for (unsigned int i = 0; i < recorded_count; i++)
		check_true(!tbv_auth_check(&port->auth, &host_a->keyring, &recorded[i],
					   sizeof(*recorded)));
	check_true(tbv_auth_admitted(&port->auth, &host_a->keyring));
}

SCENARIO(key_covers_every_byte_of_a_hello)
{
	struct port *port = plug_keyed("k", "k");
	struct tbv_wire_keyed_hello message = {};
	u8 *bytes = (u8 *)&message;

	within(100 * MS, rails_up());
	tbv_auth_seal(&port->far->auth, &host_b->keyring, &message);
	for (size_t i = 0; i < offsetof(typeof(message), tags[1]); i++) {
		struct tbv_auth auth = port->auth;

		bytes[i] ^= 1;
		check_true(!tbv_auth_check(&auth, &host_a->keyring, bytes, sizeof(message)));
		bytes[i] ^= 1;
	}
	check_true(tbv_auth_check(&port->auth, &host_a->keyring, bytes, sizeof(message)));
}
