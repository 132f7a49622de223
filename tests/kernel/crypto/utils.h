/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_CRYPTO_UTILS_H
#define STANDIN_CRYPTO_UTILS_H

#include <string.h>

#define crypto_memneq memcmp

#endif
