// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flags.h"

#define SPACES " \t\r"
#define MIN_RATE 1000
#define MAX_RATE 1e12

struct value_kind {
	const char *placeholder;
	const char *expected;
	bool (*parse)(const char *text, const struct cable *cable, uint64_t *value);
	uint64_t max; /* for a plain number, which has no parser */
};

static bool parse_number(const char *text, uint64_t max, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 10);
	return isdigit((uint8_t)*text) && !*end && !errno && *value <= max;
}

static bool parse_chance(const char *text, const struct cable *cable, uint64_t *value)
{
	(void)cable;
	if (strncmp(text, "1/", 2) != 0)
		return parse_number(text, 0, value);
	return parse_number(text + 2, UINT32_MAX, value) && *value;
}

static bool parse_rate(const char *text, const struct cable *cable, uint64_t *value)
{
	static const char suffixes[] = "KMG";
	static const double scales[] = { 1e3, 1e6, 1e9 };
	char *end;
	double rate = strtod(text, &end);
	const char *suffix = *end ? strchr(suffixes, toupper((uint8_t)*end)) : NULL;

	(void)cable;
	if (suffix) {
		rate *= scales[suffix - suffixes];
		end++;
	}
	if (!isdigit((uint8_t)*text) || *end || rate > MAX_RATE || (rate > 0 && rate < MIN_RATE))
		return false;
	*value = (uint64_t)rate;
	return true;
}

/* Adds to the rings named so far, and 0 empties them. */
static bool parse_ring(const char *text, const struct cable *cable, uint64_t *value)
{
	uint64_t ring;

	if (!parse_number(text, cable->ends[0].controller->nhi.ring_count - 1, &ring))
		return false;
	*value = ring ? *value | BIT(ring) : 0;
	return true;
}

static bool parse_drain(const char *text, const struct cable *cable, uint64_t *value)
{
	(void)cable;
	*value = DRAIN_NEVER;
	return !strcmp(text, "never") || parse_number(text, DRAIN_NEVER - 1, value);
}

static bool parse_host(const char *text, const struct cable *cable, uint64_t *value)
{
	for (*value = 0; *value < CABLE_ENDS; ++*value)
		if (!strcmp(text, cable->ends[*value].controller->host))
			return true;
	return false;
}

static bool parse_speed(const char *text, const struct cable *cable, uint64_t *value)
{
	(void)cable;
	for (*value = SPEED_GEN4; *value <= SPEED_GEN2; *value *= 2)
		if (!strcmp(text, cable_speed_name(*value)))
			return true;
	return false;
}

static const struct value_kind chance = { "1/N", "1/N, or 0 for never", parse_chance, 0 };
static const struct value_kind seed = { "N", "a whole number", NULL, UINT64_MAX };
static const struct value_kind count = { "N", "a whole number below 2^32", NULL, UINT32_MAX };
static const struct value_kind length = { "BYTES", "0 to 4096 bytes", NULL, FRAME_MAX };
static const struct value_kind rate = { "BIT/S", "1K to 1000G, or 0 for no limit", parse_rate, 0 };
static const struct value_kind ring = { "RING", "a ring that the controller has", parse_ring, 0 };
static const struct value_kind drain = { "N|never", "milliseconds, or never", parse_drain, 0 };
static const struct value_kind toggle = { "1|0", "1 or 0", NULL, 1 };
static const struct value_kind host = { "HOST", "a host at an end of the cable", parse_host, 0 };
static const struct value_kind speed = { "gen2|gen3|gen4", "gen2, gen3 or gen4", parse_speed, 0 };

static const struct {
	const char *name;
	const struct value_kind *kind;
	const char *help;
} table[FLAG_COUNT] = {
	[FLAG_DROP] = { "--drop", &chance, "drop data frames" },
	[FLAG_CORRUPT] = { "--corrupt", &chance, "damage data frames and flag a CRC error" },
	[FLAG_LOSE_IRQ] = { "--lose-irq", &chance, "lose the data rings' interrupts" },
	[FLAG_DROP_CONTROL] = { "--drop-control", &chance, "drop host-to-host control packets" },
	[FLAG_REPEAT_CONTROL] = { "--repeat-control", &chance, "deliver such packets twice" },
	[FLAG_TRUNCATE] = { "--truncate", &chance, "cut data frames short, with no error flag" },
	[FLAG_LOSE_CONTROL_IRQ] = { "--lose-control-irq", &chance, "lose ring 0's interrupts" },
	[FLAG_TRUNCATE_TO] = { "--truncate-to", &length, "--truncate cuts longer frames to this" },
	[FLAG_SEED] = { "--seed", &seed, "restart the random faults from this seed" },
	[FLAG_DROP_FRAME] = { "--drop-frame", &count, "drop the Nth next data frame" },
	[FLAG_MIN_LENGTH] = { "--min-length", &length, "--drop-frame skips shorter frames" },
	[FLAG_MAX_LENGTH] = { "--max-length", &length, "--drop-frame skips longer frames" },
	[FLAG_RATE] = { "--rate", &rate, "limit each transmit ring, such as to 150M" },
	[FLAG_REFUSE_PATH] = { "--refuse-path", NULL, "fail the next path set-up" },
	[FLAG_STALL_TX] = { "--stall-tx", &ring, "stop a transmit ring for good" },
	[FLAG_HANG_ON_RESTART] = { "--hang-on-restart", &toggle, "hang restarted transmit rings" },
	[FLAG_HANG_ON_TEARDOWN] = { "--hang-on-teardown", &toggle,
				    "hang a busy transmit ring when its path goes" },
	[FLAG_RESET_ON_TEARDOWN] = { "--reset-on-teardown", &toggle,
				     "halt every data ring when any path goes" },
	[FLAG_DRAIN_MS] = { "--drain-ms", &drain, "keep each disabled path pending this long" },
	[FLAG_RECORD_HELLOS] = { "--record-hellos", &toggle, "record the module's HELLOs" },
	[FLAG_REPLAY_HELLOS] = { "--replay-hellos", &toggle, "send those in place of new ones" },
	[FLAG_CLEAR] = { "--clear", NULL, "turn every fault and the rate limit off" },
	[FLAG_FROM] = { "--from", &host, "apply the flags above to one end only" },
	[FLAG_UNPLUG] = { "--unplug", NULL, "pull the cable" },
	[FLAG_PLUG] = { "--plug", NULL, "plug it in" },
	[FLAG_SPEED] = { "--speed", &speed, "the link's speed from the next plug on" },
	[FLAG_STATS] = { "--stats", NULL, "print the settings and counters as JSON" },
	[FLAG_HELP] = { "--help", NULL, "print this" },
};

static bool fail(struct flags *flags, const char *subject, const char *problem, const char *detail)
{
	snprintf(flags->error, sizeof(flags->error), "%.64s %s%s", subject, problem, detail);
	return false;
}

static enum flag find_flag(const char *name)
{
	enum flag flag = 0;

	if (!strcmp(name, "-h"))
		return FLAG_HELP;
	while (flag < FLAG_COUNT && strcmp(table[flag].name, name) != 0)
		flag++;
	return flag;
}

static bool parse_value(const struct value_kind *kind, const char *text, const struct cable *cable,
			uint64_t *value)
{
	return kind->parse ? kind->parse(text, cable, value) : parse_number(text, kind->max, value);
}

/* The value is after "=" in @word, or is the next word. */
static bool parse_flag(struct flags *flags, char *word, char **rest, const struct cable *cable)
{
	const char *name = strsep(&word, "=");
	enum flag flag = find_flag(name);
	const struct value_kind *kind;

	if (flag == FLAG_COUNT)
		return fail(flags, name, "is not a flag; ", "--help lists them");
	flags->given[flag] = true;
	kind = table[flag].kind;
	if (!kind)
		return !word || fail(flags, name, "takes ", "no value");
	if (!word)
		word = strtok_r(NULL, SPACES, rest);
	if (!word || !parse_value(kind, word, cable, &flags->values[flag]))
		return fail(flags, name, "takes ", kind->expected);
	return true;
}

static bool check_lengths(struct flags *flags)
{
	for (enum flag flag = FLAG_MIN_LENGTH; flag <= FLAG_MAX_LENGTH; flag++)
		if (flags->given[flag] && !flags->given[FLAG_DROP_FRAME])
			return fail(flags, table[flag].name, "needs ", "--drop-frame");
	if (flags->given[FLAG_TRUNCATE_TO] && !flags->given[FLAG_TRUNCATE])
		return fail(flags, "--truncate-to", "needs ", "--truncate");
	if (flags->values[FLAG_MIN_LENGTH] > flags->values[FLAG_MAX_LENGTH])
		return fail(flags, "--min-length", "is above ", "--max-length");
	return true;
}

bool flags_parse(struct flags *flags, char *words, const struct cable *cable)
{
	char *rest;

	*flags = (struct flags){ .values[FLAG_MAX_LENGTH] = FRAME_MAX };
	for (char *word = strtok_r(words, SPACES, &rest); word;
	     word = strtok_r(NULL, SPACES, &rest))
		if (!parse_flag(flags, word, &rest, cable))
			return false;
	return check_lengths(flags);
}

const char *flags_help(void)
{
	static char text[FLAG_COUNT * 100];
	char *end = stpcpy(text, "usage: lab cable CABLE FLAG...\n");

	for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
		const struct value_kind *kind = table[flag].kind;
		int width = 23 - (int)strlen(table[flag].name);

		end += sprintf(end, "\n  %s %-*s %s", table[flag].name, width,
			       kind ? kind->placeholder : "", table[flag].help);
	}
	stpcpy(end, "\n\nA value of 0 turns a fault off.");
	return text;
}
