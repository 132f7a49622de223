// SPDX-License-Identifier: GPL-2.0
/* The engine's tracepoints are instantiated here. */
#define CREATE_TRACE_POINTS
#include "engine/trace.h"
