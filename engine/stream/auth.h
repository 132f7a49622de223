/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cluster key. It stands between a cable's control channel and its handshake, and lets through
 * only HELLOs that prove a key and are no replays. The caller serialises all calls.
 */
#ifndef TBV_STREAM_AUTH_H
#define TBV_STREAM_AUTH_H

#include "handshake.h"

struct tbv_cluster_key {
	u64 serial; /* names the key on this host; never 0 */
	u8 bytes[TBV_KEY_SIZE];
};

/* This host's keys. It starts zeroed. */
struct tbv_keyring {
	bool required;
	unsigned int count;
	u64 last_serial;
	struct tbv_cluster_key keys[TBV_MAX_KEYS];
};

/* One end of one cable. The index, counter and challenge work as in RFC 8967. */
struct tbv_auth {
	u64 index;
	u32 counter;
	u64 challenge;

	u64 remote_index; /* 0 until a HELLO has answered our challenge */
	u32 remote_counter;
	u64 remote_challenge;
	u64 proved[TBV_MAX_KEYS]; /* the serials of the keys that its latest HELLO proved, or 0 */
	bool contested; /* a HELLO has failed on its key since */
	u64 proof_due_at; /* then, or 0 until the far end has been asked */

	bool accepted; /* a HELLO, and none has failed on its key since */
	u8 stale; /* HELLOs in a row that had a good tag but were not fresh */
	enum tbv_cable_problem problem;
	u64 refused;
};

/* The environment defines it, as keyed BLAKE2s. */
void tbv_env_tag(u8 tag[TBV_TAG_SIZE], const u8 key[TBV_KEY_SIZE], const void *bytes,
		 size_t length);

/* Replaces the keys. What a cable has proved still holds if that key is among the new ones. */
void tbv_keyring_set(struct tbv_keyring *keyring, const u8 *const *keys, unsigned int count,
		     bool required);

void tbv_auth_init(struct tbv_auth *auth);

/* For a cable that may have been moved unseen. The far end must answer a new challenge. */
void tbv_auth_forget(struct tbv_auth *auth);

/* Completes a message whose HELLO is filled in, and gives the length to send. */
size_t tbv_auth_seal(struct tbv_auth *auth, const struct tbv_keyring *keyring,
		     struct tbv_wire_keyed_hello *message);

/* Whether the handshake may see this message. If not, call tbv_handshake_refused(). */
bool tbv_auth_check(struct tbv_auth *auth, const struct tbv_keyring *keyring, const void *bytes,
		    size_t length);

/*
 * A stranger on another controller can send a HELLO in this cable's name. So one that fails ends a
 * proof only if the far end, when asked, gives no new one. Returns when to call again.
 */
u64 tbv_auth_update(struct tbv_auth *auth, struct tbv_handshake *handshake, u64 now);

/* Once this is false, the caller stops the cable's rings and leaves its stream. */
bool tbv_auth_admitted(const struct tbv_auth *auth, const struct tbv_keyring *keyring);

#endif
