/* SPDX-License-Identifier: GPL-2.0 */
/* Scripted runs. They add their own claims to the oracle and the laws of the seeds. */
#ifndef SIM_SCENARIO_H
#define SIM_SCENARIO_H

#include "verbs.h"

#define KIB 1024
#define MIB (1024 * KIB)

#define RC true
#define UC false

struct scenario {
	const char *name;
	void (*run)(void);
	struct scenario *next;
};

void scenario_register(struct scenario *scenario);

#define SCENARIO(name)                                                 \
	static void name(void);                                        \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		static struct scenario scenario = { #name, name };     \
		scenario_register(&scenario);                          \
	}                                                              \
	static void name(void)

/* False if there is none of that name. */
bool run_scenario(const char *name);
void list_scenarios(void);

/* Closes every QP, checks the final accounts, and starts afresh with hosts a and b. */
void next_world(void);

extern struct host *const host_a;
extern struct host *const host_b;

/* Runs until the condition holds, which it must within the duration. */
#define within(duration, condition)                                                                \
	do {                                                                                       \
		u64 limit_ = now + (duration);                                                     \
		while (!(condition))                                                               \
			check(run_step(limit_), "%s:%d: not so within %s: %s", __FILE__, __LINE__, \
			      #duration, #condition);                                              \
	} while (0)

void at_least(double value, double target);
void at_most(double value, double target);

/* Line coding sends 132 bits for 128, and a cable's packet has 4 bytes of header in 256. */
static inline u32 cable_mbit(u32 nominal_gbit)
{
	return nominal_gbit * 1000 * 128 / 132 * 252 / 256;
}

/* Real rates, and the module's window and ring depth. It polls a busy ring every 16 us. */
void model_hardware(u32 cable_gbit, u32 rail_gbit, u32 rails_to_a_peer, bool busy);

/* Adds hosts until there are that many, all of which relay. Nothing is plugged yet. */
void relaying_hosts(unsigned int count);

/* Cables each host to the next, and waits until all reach each other. Cable i starts at host i. */
void plug_chain(u32 rails);
void plug_ring(u32 rails);

/* By the hosts' indices. */
static inline struct peer *peer_at(unsigned int host, unsigned int other)
{
	return host_peer(&world.hosts[host], &world.hosts[other]);
}

/* Plugs a cable between a and b, waits for all its rails, and gives a's peer. */
struct peer *plug(u32 rails);

/* Two QPs, ready to send. Gives the near one. */
struct end *connect_qps(struct peer *peer, bool reliable, u32 slots);

struct request *submit(struct end *end, enum tbv_opcode opcode, u32 length);

/* Waits for a message to arrive and complete. */
void check_carries(struct end *end, u32 length);

/* The host crashes and loads the module again. */
void restart_host(struct host *host);

/* Posts the same request over and over, as soon as there is room or at a pace. */
struct series {
	struct timer timer;
	struct end *end;
	struct order order;
	u32 left;
	u32 pace; /* ns between requests, or 0 */
};

struct series *series_start(struct end *end, enum tbv_opcode opcode, u32 length, u32 count,
			    u32 pace);
bool series_done(const struct series *series);

/* Each end answers once it has the other's message and its own has completed. */
void ping_pong(struct end *near, u32 length, u32 round_trips);

#endif
