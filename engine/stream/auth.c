// SPDX-License-Identifier: GPL-2.0
/* Tags and checks the HELLOs of a cable. docs/protocol.md specifies it. */
#include <asm/byteorder.h>
#include <crypto/utils.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "auth.h"

#define TAGGED_BYTES offsetof(struct tbv_wire_keyed_hello, tags)

/* The first HELLOs of a live host are stale too, until one of ours has reached it. */
#define STALE_TO_DOUBT 8

/* A far end that has given up the key keeps its rings open for twice as long. */
#define TIME_TO_PROVE (500 * NSEC_PER_MSEC)

static u64 serial_of(struct tbv_keyring *keyring, const u8 *key)
{
	for (unsigned int i = 0; i < keyring->count; i++) {
		if (!crypto_memneq(keyring->keys[i].bytes, key, TBV_KEY_SIZE))
			return keyring->keys[i].serial;
	}
	return ++keyring->last_serial;
}

void tbv_keyring_set(struct tbv_keyring *keyring, const u8 *const *keys, unsigned int count,
		     bool required)
{
	u64 serials[TBV_MAX_KEYS];

	for (unsigned int i = 0; i < count; i++)
		serials[i] = serial_of(keyring, keys[i]);
	memset(keyring->keys, 0, sizeof(keyring->keys));
	for (unsigned int i = 0; i < count; i++) {
		keyring->keys[i].serial = serials[i];
		memcpy(keyring->keys[i].bytes, keys[i], TBV_KEY_SIZE);
	}
	keyring->count = count;
	WRITE_ONCE(keyring->required, required);
}

static u64 new_nonce(void)
{
	return tbv_env_random() ?: 1;
}

void tbv_auth_init(struct tbv_auth *auth)
{
	*auth = (struct tbv_auth){ .index = new_nonce(), .challenge = new_nonce() };
}

static void drop_proof(struct tbv_auth *auth)
{
	memset(auth->proved, 0, sizeof(auth->proved));
	auth->contested = false;
	auth->proof_due_at = 0;
}

void tbv_auth_forget(struct tbv_auth *auth)
{
	drop_proof(auth);
	auth->remote_index = 0;
	auth->challenge = new_nonce();
}

size_t tbv_auth_seal(struct tbv_auth *auth, const struct tbv_keyring *keyring,
		     struct tbv_wire_keyed_hello *message)
{
	if (!keyring->count && !keyring->required)
		return sizeof(message->hello);

	if (!++auth->counter)
		auth->index = new_nonce();
	message->index = cpu_to_le64(auth->index);
	message->challenge = cpu_to_le64(auth->challenge);
	message->response = cpu_to_le64(auth->remote_challenge);
	message->counter = cpu_to_le32(auth->counter);
	message->flags = (keyring->required ? TBV_PROOF_REQUIRED : 0) |
			 (auth->stale == STALE_TO_DOUBT ? TBV_PROOF_DOUBTS : 0);
	message->tag_count = keyring->count;
	memset(message->reserved, 0, sizeof(message->reserved));
	memset(message->tags, 0, sizeof(message->tags));
	for (unsigned int i = 0; i < keyring->count; i++)
		tbv_env_tag(message->tags[i], keyring->keys[i].bytes, message, TAGGED_BYTES);
	return sizeof(*message);
}

static bool proves(const struct tbv_wire_keyed_hello *message, const struct tbv_cluster_key *key)
{
	u8 tag[TBV_TAG_SIZE];

	tbv_env_tag(tag, key->bytes, message, TAGGED_BYTES);
	for (unsigned int i = 0; i < message->tag_count && i < TBV_MAX_KEYS; i++) {
		if (!crypto_memneq(tag, message->tags[i], sizeof(tag)))
			return true;
	}
	return false;
}

/* The message is NULL if the HELLO came alone. */
static bool check_unproved(struct tbv_auth *auth, const struct tbv_keyring *keyring,
			   const struct tbv_wire_keyed_hello *message)
{
	auth->stale = 0;
	auth->accepted = !keyring->required && !(message && message->flags & TBV_PROOF_REQUIRED);
	if (auth->accepted) {
		drop_proof(auth);
		auth->problem = TBV_CABLE_FINE;
		return true;
	}
	auth->contested = auth->proved[0];
	if (!keyring->count)
		auth->problem = TBV_CABLE_NO_KEY_HERE;
	else if (!message || !message->tag_count)
		auth->problem = TBV_CABLE_NO_KEY_THERE;
	else
		auth->problem = TBV_CABLE_WRONG_KEY;
	return false;
}

/* A known counter must rise. Any other must first answer our challenge, which is used once. */
static bool take_if_fresh(struct tbv_auth *auth, const struct tbv_wire_keyed_hello *message)
{
	u64 index = le64_to_cpu(message->index);
	u32 counter = le32_to_cpu(message->counter);
	bool known = index && index == auth->remote_index;

	if (known && counter <= auth->remote_counter)
		return false;
	auth->remote_challenge = le64_to_cpu(message->challenge);
	if (!known) {
		if (le64_to_cpu(message->response) != auth->challenge)
			return false;
		auth->challenge = new_nonce();
		auth->remote_index = index;
	}
	auth->remote_counter = counter;
	return true;
}

static void note_stale(struct tbv_auth *auth, const struct tbv_wire_keyed_hello *message)
{
	if (auth->stale < STALE_TO_DOUBT)
		auth->stale++;
	if (message->flags & TBV_PROOF_DOUBTS)
		auth->problem = TBV_CABLE_REPLAYED_THERE;
	else
		auth->problem = auth->stale == STALE_TO_DOUBT ? TBV_CABLE_REPLAYED : TBV_CABLE_FINE;
}

static bool judge(struct tbv_auth *auth, const struct tbv_keyring *keyring,
		  const struct tbv_wire_keyed_hello *message)
{
	u64 proved[TBV_MAX_KEYS] = {};
	unsigned int count = 0;

	for (unsigned int i = 0; message && i < keyring->count; i++) {
		if (proves(message, &keyring->keys[i]))
			proved[count++] = keyring->keys[i].serial;
	}
	if (!count)
		return check_unproved(auth, keyring, message);
	if (!take_if_fresh(auth, message)) {
		note_stale(auth, message);
		return false;
	}
	drop_proof(auth);
	memcpy(auth->proved, proved, sizeof(proved));
	auth->accepted = true;
	auth->stale = 0;
	auth->problem = message->flags & TBV_PROOF_DOUBTS ? TBV_CABLE_REPLAYED_THERE :
							    TBV_CABLE_FINE;
	return true;
}

bool tbv_auth_check(struct tbv_auth *auth, const struct tbv_keyring *keyring, const void *bytes,
		    size_t length)
{
	bool good =
		judge(auth, keyring, length < sizeof(struct tbv_wire_keyed_hello) ? NULL : bytes);

	auth->refused += !good;
	return good;
}

u64 tbv_auth_update(struct tbv_auth *auth, struct tbv_handshake *handshake, u64 now)
{
	if (auth->contested && !auth->proof_due_at) {
		auth->proof_due_at = now + TIME_TO_PROVE;
		tbv_handshake_announce(handshake);
	}
	if (auth->contested && now >= auth->proof_due_at)
		drop_proof(auth);
	return auth->proof_due_at ?: TBV_NEVER;
}

bool tbv_auth_admitted(const struct tbv_auth *auth, const struct tbv_keyring *keyring)
{
	for (unsigned int i = 0; i < keyring->count; i++) {
		for (unsigned int j = 0; j < TBV_MAX_KEYS; j++) {
			if (auth->proved[j] == keyring->keys[i].serial)
				return true;
		}
	}
	return auth->accepted && !keyring->required;
}
