// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "command.h"
#include "flags.h"
#include "report.h"

#define LINE_SIZE 1024

struct client {
	struct watch watch;
	size_t filled;
	char line[LINE_SIZE + 1];
};

static struct cable *all_cables;

static void set_faults(struct faults *faults, const struct flags *flags, unsigned int end)
{
	const uint64_t *values = flags->values;
	const bool *given = flags->given;

	if (given[FLAG_CLEAR])
		faults_clear(faults);
	if (given[FLAG_SEED])
		faults_seed(faults, values[FLAG_SEED], end);
	for (unsigned int kind = 0; kind < CHANCE_KINDS; kind++)
		if (given[kind])
			faults_chance(faults, kind)->one_in = values[kind];
	if (given[FLAG_TRUNCATE])
		faults->truncate_to = values[FLAG_TRUNCATE_TO];
	if (given[FLAG_DROP_FRAME]) {
		faults->drop_frame = values[FLAG_DROP_FRAME];
		faults->min_length = values[FLAG_MIN_LENGTH];
		faults->max_length = values[FLAG_MAX_LENGTH];
	}
	if (given[FLAG_RATE])
		faults->rate = values[FLAG_RATE];
}

static void set_controller_faults(struct controller_faults *faults, const struct flags *flags)
{
	const uint64_t *values = flags->values;
	const bool *given = flags->given;

	if (given[FLAG_REFUSE_PATH])
		faults->refuse_path = true;
	if (given[FLAG_STALL_TX])
		faults->stalled_rings =
			values[FLAG_STALL_TX] ? faults->stalled_rings | values[FLAG_STALL_TX] : 0;
	if (given[FLAG_HANG_ON_RESTART])
		faults->hang_on_restart = values[FLAG_HANG_ON_RESTART];
	if (given[FLAG_HANG_ON_TEARDOWN])
		faults->hang_on_teardown = values[FLAG_HANG_ON_TEARDOWN];
	if (given[FLAG_RESET_ON_TEARDOWN])
		faults->reset_on_teardown = values[FLAG_RESET_ON_TEARDOWN];
	if (given[FLAG_DRAIN_MS])
		faults->drain_ms = values[FLAG_DRAIN_MS];
}

static void set_replay(struct replay *replay, const struct flags *flags)
{
	if (flags->given[FLAG_CLEAR]) {
		replay_set_recording(replay, false);
		replay_set_playing(replay, false);
	}
	if (flags->given[FLAG_RECORD_HELLOS])
		replay_set_recording(replay, flags->values[FLAG_RECORD_HELLOS]);
	if (flags->given[FLAG_REPLAY_HELLOS])
		replay_set_playing(replay, flags->values[FLAG_REPLAY_HELLOS]);
}

static void apply_to_end(struct cable *cable, const struct flags *flags, unsigned int end)
{
	struct controller *controller = cable->ends[end].controller;

	set_faults(&cable->ends[end].faults, flags, end);
	set_controller_faults(&controller->faults, flags);
	set_replay(&cable->ends[end].replay, flags);
	for (unsigned int ring = 0; ring < controller->nhi.ring_count; ring++) {
		struct ring *tx = &controller->nhi.tx[ring];

		tx->hung_by_restart &= controller->faults.hang_on_restart;
		tx->hung_by_teardown &= controller->faults.hang_on_teardown;
		/* A wait that a slower rate imposed ends with it. */
		if (flags->given[FLAG_RATE]) {
			tx->free_at_ns = 0;
			tx->paced = false;
		}
	}
}

static void set_plugged(struct cable *cable, bool plugged)
{
	cable->plugged = plugged;
	cable_update_link(cable);
}

static void apply(struct cable *cable, const struct flags *flags)
{
	for (unsigned int end = 0; end < CABLE_ENDS; end++)
		if (!flags->given[FLAG_FROM] || flags->values[FLAG_FROM] == end)
			apply_to_end(cable, flags, end);
	if (flags->given[FLAG_SPEED])
		cable->next_speed = flags->values[FLAG_SPEED];
	if (flags->given[FLAG_UNPLUG])
		set_plugged(cable, false);
	if (flags->given[FLAG_PLUG])
		set_plugged(cable, true);
}

static void report_no_cable(FILE *out, const char *name)
{
	char text[LINE_SIZE];
	size_t length =
		snprintf(text, sizeof(text), "no cable is called \"%.64s\"; the lab has", name);

	for (struct cable *cable = all_cables; cable && length < sizeof(text); cable = cable->next)
		length += snprintf(text + length, sizeof(text) - length, " %s", cable->name);
	report_text(out, "error", text);
}

static void execute(FILE *out, char *line)
{
	char *words = line + strspn(line, " \t");
	const char *name = strsep(&words, " \t\r");
	struct cable *cable = cable_find(all_cables, name);
	struct flags flags;

	if (!words)
		words = line + strlen(line);
	if (!strcmp(name, "--help") || !strcmp(name, "-h")) {
		report_text(out, "help", flags_help());
		return;
	}
	if (!cable) {
		report_no_cable(out, name);
	} else if (!flags_parse(&flags, words, cable)) {
		report_text(out, "error", flags.error);
	} else if (flags.given[FLAG_HELP]) {
		report_text(out, "help", flags_help());
	} else {
		/* What the guests have already sent belongs to the old settings. */
		controller_run_all();
		apply(cable, &flags);
		report_cable(out, cable);
	}
}

/* An answer is far smaller than a socket's buffer, so writing it never waits. */
static void answer(struct client *client)
{
	FILE *out = fdopen(client->watch.fd, "w");

	if (!out)
		err(1, "fdopen");
	if (client->filled == LINE_SIZE && !strchr(client->line, '\n')) {
		report_text(out, "error", "the command is too long");
	} else {
		client->line[strcspn(client->line, "\n")] = '\0';
		execute(out, client->line);
	}
	fputc('\n', out);
	fclose(out);
	free(client);
}

static void read_client(struct watch *watch)
{
	struct client *client = container_of(watch, struct client, watch);
	ssize_t length = read(watch->fd, client->line + client->filled, LINE_SIZE - client->filled);

	if (length < 0 && errno == EAGAIN)
		return;
	if (length > 0)
		client->filled += length;
	if (length <= 0 || client->filled == LINE_SIZE || strchr(client->line, '\n'))
		answer(client);
}

static void accept_client(struct watch *listener)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK);
	struct client *client;

	if (fd < 0)
		return;
	client = calloc(1, sizeof(*client));
	if (!client)
		err(1, "cannot take a command");
	client->watch = (struct watch){ fd, read_client };
	loop_add(&client->watch);
}

void command_listen(const char *dir, struct cable *cables)
{
	static struct watch listener = { .readable = accept_client };

	all_cables = cables;
	loop_listen(&listener, dir, "control");
}
