// SPDX-License-Identifier: GPL-2.0
/* Tells lost interrupts from slow ones, by the kernel's own count of them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fields.h"
#include "measure.h"
#include "module.h"

/* The module rests for 10 ms after each, in which its rings go back to interrupts. */
#define MAX_ECHOES 48
#define ECHO_SIZE 64

/* Far longer than any interrupt takes. */
#define GRACE_US 50000

/* Over all CPUs and controllers, so other traffic can hide a loss but never feign one. */
static unsigned long long interrupts_so_far(void)
{
	FILE *file = fopen("/proc/interrupts", "r");
	unsigned long long total = 0;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return 0;
	while (getline(&line, &size, file) > 0) {
		char *at = strchr(line, ':'), *end;

		if (!at || !strstr(at, " thunderbolt"))
			continue;
		for (at++;; at = end) {
			total += strtoull(at, &end, 10);
			if (end == at)
				break;
		}
	}
	free(line);
	fclose(file);
	return total;
}

static long long found_by_timer(const char *host_id)
{
	struct json_object *peers = module_peers(), *peer = find(peers, "host_id", host_id);
	long long frames = number(peer, "rx_rescued") + number(peer, "rx_stranded");

	json_object_put(peers);
	return frames;
}

static bool never_comes(unsigned long long interrupts)
{
	if (interrupts_so_far() != interrupts)
		return false;
	usleep(GRACE_US);
	return interrupts_so_far() == interrupts;
}

struct json_object *count_lost_interrupts(struct json_object *peer)
{
	const char *host_id = text(peer, "host_id");
	struct json_object *trial = new_record();
	int echoes = 0, lost = 0;
	bool answered = true;

	while (answered && echoes < MAX_ECHOES && lost < LOST_INTERRUPTS_TO_PROVE) {
		/* First, so that each frame that counts has its interrupt after this. */
		unsigned long long interrupts = interrupts_so_far();
		long long found = found_by_timer(host_id);
		struct json_object *run;

		/* A container may hide the file. */
		if (!interrupts)
			break;
		run = module_echo(text(peer, "address"), ECHO_SIZE, 1, 1);
		answered = number(run, "received");
		json_object_put(run);
		echoes++;
		lost += found_by_timer(host_id) > found && never_comes(interrupts);
	}
	put_number(trial, "echoes", echoes);
	put_number(trial, "lost", lost);
	return trial;
}
