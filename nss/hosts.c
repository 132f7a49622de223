// SPDX-License-Identifier: GPL-2.0
/* The `tbverbs` source of nsswitch.conf's hosts line: a peer's name gives its IPv4 address. */
#include <errno.h>
#include <netdb.h>
#include <nss.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/utsname.h>

#include "lookup.h"
#include "name.h"

/* What a hostent points to. It lies in the caller's buffer. */
struct answer {
	char *addresses[2];
	char *aliases[1];
	struct in_addr address;
	char name[HOST_LABEL_SIZE];
};

nss_gethostbyname_r _nss_tbverbs_gethostbyname_r;
nss_gethostbyname2_r _nss_tbverbs_gethostbyname2_r;

static __thread bool looking_up;

static bool look_up(const char *name, char *label, struct in_addr *address)
{
	int saved_errno = errno, saved_h_errno = h_errno;
	struct utsname host;
	int cancel_state;
	bool found;

	if (looking_up || strchr(name, '.') || uname(&host) ||
	    !peer_label(name, host.nodename, label))
		return false;

	/* A thread that was cancelled in here would leave its sockets open. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	looking_up = true;
	found = find_peer(label, host.nodename, address) && name_is_free(label);
	looking_up = false;
	pthread_setcancelstate(cancel_state, NULL);

	errno = saved_errno;
	h_errno = saved_h_errno;
	return found;
}

/* The last source's error is the program's. So "try again" from DNS must not become "no". */
static enum nss_status pass(int *host_error)
{
	if (*host_error == TRY_AGAIN)
		return NSS_STATUS_TRYAGAIN;
	/* Left from an earlier call, it would keep getaddrinfo() from the later sources. */
	if (*host_error == NETDB_INTERNAL)
		*host_error = NO_RECOVERY;
	if (*host_error != NO_DATA && *host_error != NO_RECOVERY)
		*host_error = HOST_NOT_FOUND;
	return NSS_STATUS_NOTFOUND;
}

enum nss_status _nss_tbverbs_gethostbyname2_r(const char *name, int family, struct hostent *host,
					      char *buffer, size_t size, int *error,
					      int *host_error)
{
	size_t padding = -(uintptr_t)buffer % __alignof__(struct answer);
	struct answer found = { 0 }, *answer;

	if (family != AF_INET || !look_up(name, found.name, &found.address))
		return pass(host_error);

	if (size < padding + sizeof(*answer)) {
		*error = ERANGE;
		*host_error = NETDB_INTERNAL;
		return NSS_STATUS_TRYAGAIN;
	}

	answer = (struct answer *)(buffer + padding);
	*answer = found;
	answer->addresses[0] = (char *)&answer->address;
	*host = (struct hostent){
		.h_name = answer->name,
		.h_aliases = answer->aliases,
		.h_addrtype = AF_INET,
		.h_length = sizeof(answer->address),
		.h_addr_list = answer->addresses,
	};
	*host_error = NETDB_SUCCESS;
	return NSS_STATUS_SUCCESS;
}

enum nss_status _nss_tbverbs_gethostbyname_r(const char *name, struct hostent *host, char *buffer,
					     size_t size, int *error, int *host_error)
{
	return _nss_tbverbs_gethostbyname2_r(name, AF_INET, host, buffer, size, error, host_error);
}
