// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "cable.h"

#define NAME_PATTERN "^([a-z0-9]{1,31})-([a-z0-9]{1,31})(/[0-9]{1,3})?$"
#define DEFAULT_SEED 1

static void name_hosts(const struct cable *cable, char hosts[CABLE_ENDS][HOST_NAME_SIZE])
{
	regmatch_t parts[1 + CABLE_ENDS];
	regex_t pattern;

	if (regcomp(&pattern, NAME_PATTERN, REG_EXTENDED) ||
	    regexec(&pattern, cable->name, ARRAY_SIZE(parts), parts, 0))
		errx(2, "%s is not a cable's name, such as a-b or a-b/2", cable->name);
	regfree(&pattern);
	for (unsigned int end = 0; end < CABLE_ENDS; end++) {
		const regmatch_t *host = &parts[1 + end];

		memcpy(hosts[end], cable->name + host->rm_so, host->rm_eo - host->rm_so);
	}
	if (!strcmp(hosts[0], hosts[1]))
		errx(2, "cable %s must join two different hosts", cable->name);
}

struct cable *cable_create(const char *name, const struct controller_kind *kind, const char *dir)
{
	char hosts[CABLE_ENDS][HOST_NAME_SIZE] = { 0 };
	struct cable *cable = calloc(1, sizeof(*cable));

	if (!cable)
		err(1, "cable %s", name);
	cable->name = name;
	cable->plugged = true;
	cable->next_speed = SPEED_GEN4;
	cable->link.speed = SPEED_GEN4;
	name_hosts(cable, hosts);
	for (unsigned int i = 0; i < CABLE_ENDS; i++) {
		struct cable_end *end = &cable->ends[i];

		end->cable = cable;
		end->peer = &cable->ends[!i];
		controller_attach(end, hosts[i], kind, dir);
		faults_seed(&end->faults, DEFAULT_SEED, i);
		faults_clear(&end->faults);
	}
	return cable;
}

struct cable *cable_find(struct cable *cables, const char *name)
{
	while (cables && strcmp(cables->name, name) != 0)
		cables = cables->next;
	return cables;
}

static bool wants_link(const struct cable_end *end)
{
	return router_wants_link(&end->controller->router, end->adapter);
}

void cable_update_link(struct cable *cable)
{
	bool up = cable->plugged && wants_link(&cable->ends[0]) && wants_link(&cable->ends[1]);

	if (up == cable->link.up)
		return;
	cable->link.up = up;
	if (up)
		cable->link.speed = cable->next_speed;
	/* Slower links start on one lane, and the drivers bond them. */
	cable->link.bonded = cable->link.speed == SPEED_GEN4;
	for (struct cable_end *end = cable->ends; end < cable->ends + CABLE_ENDS; end++)
		control_link_changed(&end->controller->control, end->adapter, up);
}

const char *cable_speed_name(enum link_speed speed)
{
	if (speed == SPEED_GEN2)
		return "gen2";
	return speed == SPEED_GEN3 ? "gen3" : "gen4";
}
