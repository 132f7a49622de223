// SPDX-License-Identifier: GPL-2.0
/*
 * What a program sees that polls its memory while another CPU stores a write there. The requester
 * writes RCCL's records over and over, each time with a higher serial number in every word.
 */
#include <sched.h>

#include "case.h"

#define WORD sizeof(uint64_t)
#define RECORD_WORDS 8
#define MAX_RECORDS 8
#define MAX_WRITE (MAX_RECORDS * RECORD_WORDS * WORD)
#define OLD_FLAG 4 /* RCCL's is at byte 32 or at byte 40, by its version */
#define NEW_FLAG 5
#define FRAME_WORDS 512
#define IN_FLIGHT 8
#define PAGE 4096

/* A serial times the first changes every byte of a word. That times the second is the serial. */
#define SPREAD 0x0101010101010101ULL
#define GATHER 0xffffffffffffff01ULL

struct sightings {
	unsigned int records;
	unsigned int stale; /* a field was older than the flag behind it */
	unsigned int torn; /* a word held parts of two writes */
};

/* The CPU that stores is the requester's own on one host, and an interrupt's across a cable. */
static void move_to_cpu(const cpu_set_t *allowed, unsigned int turn)
{
	int skip = turn % CPU_COUNT(allowed), cpu = 0;
	cpu_set_t chosen;

	while (!CPU_ISSET(cpu, allowed) || skip--)
		cpu++;
	CPU_ZERO(&chosen);
	CPU_SET(cpu, &chosen);
	CHECK(!sched_setaffinity(0, sizeof(chosen), &chosen));
}

/* A write to elsewhere goes first, and pushes the records one word further along the frame. */
static void post_records(size_t offset, unsigned int round, unsigned int serial)
{
	size_t records = 1 + (serial + round) % MAX_RECORDS;
	size_t lead = records < MAX_RECORDS ? (serial / MAX_RECORDS + round) % WORD : 0;
	size_t slot = WORD + serial % IN_FLIGHT * MAX_WRITE;
	uint64_t *words = (uint64_t *)target_at(slot);
	struct ibv_send_wr write;
	struct ibv_sge sge;

	for (size_t i = 0; i < records * RECORD_WORDS; i++)
		words[i] = serial * SPREAD;
	sge = piece_of(self.target, slot - lead, lead + records * RECORD_WORDS * WORD);
	prepare(IBV_WR_RDMA_WRITE, 0);
	aim_at(self.partner_target, offset - lead);
	write = self.wr;
	write.sg_list = &sge;
	write.num_sge = 1;

	prepare(IBV_WR_RDMA_WRITE, (serial - 1) * WORD);
	aim_at(self.partner_target, 2 * PAGE);
	self.wr.send_flags = 0;
	self.wr.next = &write;
	post();
}

static void write_records(size_t offset, unsigned int round)
{
	for (unsigned int serial = 1; serial <= FRAME_WORDS + IN_FLIGHT; serial++) {
		if (serial > IN_FLIGHT)
			expect_done(IBV_WC_RDMA_WRITE);
		if (serial <= FRAME_WORDS)
			post_records(offset, round, serial);
	}
	post_request(IBV_WR_SEND, 0);
	expect_done(IBV_WC_SEND);
}

static uint64_t serial_in(const uint64_t *word)
{
	return __atomic_load_n(word, __ATOMIC_ACQUIRE) * GATHER;
}

static void read_before_flag(const uint64_t *words, size_t flag, uint64_t serial,
			     struct sightings *seen)
{
	bool stale = false, torn = serial > FRAME_WORDS;

	for (size_t i = 0; i < flag && !torn; i++) {
		uint64_t found = serial_in(&words[i]);

		stale |= found < serial;
		torn = found > FRAME_WORDS;
	}
	seen->records++;
	seen->stale += stale;
	seen->torn += torn;
}

/* Every write has a first record. Of the others, one is watched in each round. */
static void watch_records(size_t offset, unsigned int round, struct sightings *seen)
{
	const size_t flags[] = { OLD_FLAG, NEW_FLAG, round * RECORD_WORDS + OLD_FLAG,
				 round * RECORD_WORDS + NEW_FLAG };
	const uint64_t *words = (uint64_t *)target_at(offset);
	uint64_t latest[COUNT_OF(flags)] = {};
	double since = now();

	for (unsigned int spins = 1; latest[0] != FRAME_WORDS; spins++) {
		for (size_t i = 0; i < COUNT_OF(flags); i++) {
			uint64_t serial = serial_in(&words[flags[i]]);

			if (serial == latest[i])
				continue;
			read_before_flag(words, flags[i], serial, seen);
			latest[i] = serial;
			since = now();
		}
		if (!(spins % 65536))
			CHECK(now() - since < self.patience);
	}
	expect_message(0, 0);
}

/* Each round has the records at another place in a cache line, and a page ends within them. */
CASE(records_are_whole_before_their_flag, RC | UC)
{
	struct sightings seen = {};
	cpu_set_t allowed;

	CHECK(!sched_getaffinity(0, sizeof(allowed), &allowed));
	connect_qps();
	for (unsigned int round = 0; round < RECORD_WORDS; round++) {
		size_t offset = PAGE - (round * RECORD_WORDS + round) * WORD;

		move_to_cpu(&allowed, round + self.requester);
		memset(target_at(offset), 0, MAX_WRITE);
		ready_to_receive(0);
		if (self.requester)
			write_records(offset, round);
		else
			watch_records(offset, round, &seen);
	}
	if (seen.stale || seen.torn)
		fail("of %u records, %u had a stale field and %u a torn word", seen.records,
		     seen.stale, seen.torn);
	forget(0, 3 * PAGE);
}
