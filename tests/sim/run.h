/* SPDX-License-Identifier: GPL-2.0 */
/* What one run lives on: virtual time, seeded chance, memory and a way to fail. */
#ifndef SIM_RUN_H
#define SIM_RUN_H

#include <linux/array_size.h>
#include <linux/container_of.h>
#include <linux/minmax.h>
#include <linux/tracepoint.h>

#define US 1000ULL
#define MS (1000 * US)
#define SECOND (1000 * MS)
#define NEVER (~0ULL)

struct timer {
	void (*fire)(struct timer *timer);
	u64 at;
	u64 order; /* breaks ties, so that a replay is exact */
	unsigned int place; /* in the heap; 0 while it is not armed */
};

extern u64 now;
extern const char *actor; /* the host that the trace speaks for */

/* Forgets the last run. The label is the argument that repeats this one. */
void run_begin(const char *label, u64 seed);

/* Moves the timer if it is armed. NEVER disarms it. */
void timer_arm(struct timer *timer, u64 at);

/* Fires the next timer. False, with the clock at the limit, if none is due by then. */
bool run_step(u64 limit);
void run_for(u64 duration);

u64 random_bits(void);

static inline u32 below(u32 limit)
{
	return (random_bits() >> 32) * limit >> 32;
}

static inline u32 between(u32 low, u32 high)
{
	return low + below(high - low + 1);
}

/* Up to the limit, with every order of magnitude as likely as the next. */
static inline u32 skewed(u32 limit)
{
	return below((limit >> below(32 - __builtin_clz(limit | 1))) + 1);
}

/* Never, for 0. */
static inline bool one_in(u32 count)
{
	return count && !below(count);
}

#define one_of(...)                                    \
	({                                             \
		const u64 choices[] = { __VA_ARGS__ }; \
		choices[below(ARRAY_SIZE(choices))];   \
	})

/* Memory that lasts until the next run. ASan guards its ends, and what has been retired. */
void *arena_raw(size_t size);
void *arena_zeroed(size_t size);
void arena_retire(void *memory, size_t size);
void arena_reset(void);

/* Frame-sized buffers, reused while they are still in the cache. */
u8 *page_take(const void *bytes, u32 length);
void page_give(u8 *page);

__noreturn __printf(1, 2) void fail(const char *format, ...);

#define check(condition, ...)               \
	do {                                \
		if (unlikely(!(condition))) \
			fail(__VA_ARGS__);  \
	} while (0)

void check_same(u64 left, u64 right, const char *claim);

#define check_equal(left, right) check_same(left, right, #left " == " #right)
#define check_true(condition) check(condition, "%s:%d: not so: %s", __FILE__, __LINE__, #condition)

#define note(...)                                       \
	do {                                            \
		if (unlikely(trace_enabled))            \
			trace_line("sim", __VA_ARGS__); \
	} while (0)

/* Makes a crash or a sanitizer's report name the run too. */
void report_crashes(void);
void report_label(const char *label);

#endif
