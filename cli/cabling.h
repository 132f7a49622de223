/* SPDX-License-Identifier: GPL-2.0 */
/* The cluster's hosts and cables, as far as one snapshot knows them. */
#ifndef TBVERBS_CABLING_H
#define TBVERBS_CABLING_H

#include <json.h>
#include <stdbool.h>

/* Gives "hosts", with this one first, and "cables", each once. docs/tbverbs.md has the fields. */
struct json_object *cabling_of(struct json_object *snapshot);

struct json_object *host_with_id(struct json_object *cabling, const char *id);

/* Its name, with its ID if another host has that name too. For an unknown host, the ID alone. */
const char *label_of(struct json_object *cabling, const char *id);

bool joins(struct json_object *cable, const char *one_id, const char *other_id);

/* The ID at the cable's other end, or NULL if it does not end at that host. */
const char *far_end(struct json_object *cable, const char *id);

#endif
