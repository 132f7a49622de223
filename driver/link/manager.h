/* SPDX-License-Identifier: GPL-2.0 */
/* The one work item that does all of the link's slow work. */
#ifndef TBV_MANAGER_H
#define TBV_MANAGER_H

#include "link.h"

enum tbv_manager_mode {
	TBV_MANAGER_IDLE, /* holds no rings: while loading, and across a suspend */
	TBV_MANAGER_RUNNING,
	TBV_MANAGER_LEAVING, /* as idle, and ends every link first */
};

/* Under tbv_link_mutex. */
extern struct tbv_link_settings tbv_settings;

/* Any context. */
void tbv_manager_wake(void);

/* These wait for a whole pass. Call without tbv_link_mutex. */
void tbv_manager_run(void);
void tbv_manager_set_mode(enum tbv_manager_mode mode);

/* Frees the cables, which hold no rings by now. The manager never runs again. */
void tbv_manager_exit(void);

#endif
