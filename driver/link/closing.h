/* SPDX-License-Identifier: GPL-2.0 */
/* The wait before a cable's paths go: a frame sent to a closed hop has hung controllers. */
#ifndef TBV_CLOSING_H
#define TBV_CLOSING_H

#include "plug.h"

/*
 * The rails from the given one on have been withdrawn. Waits, for at most a second, until the far
 * end has echoed that and both ends' rings have drained. Only the manager calls it. It drops
 * tbv_link_mutex meanwhile, so the plug may be gone when it returns.
 */
void tbv_closing_wait(struct tbv_plug *plug, unsigned int first);

#endif
