# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# After a removal: takes `tbverbs` off the hosts line, with any action that was given to it.
switch=${DPKG_ROOT:-}/etc/nsswitch.conf
entry='^([[:space:]]*hosts[[:space:]]*:[^#]*)[[:space:]]tbverbs([[:space:]]*\[[^]]*\])?([[:space:]#]|$)'
if grep -Eqs "$entry" "$switch"; then
	sed -Ei --follow-symlinks "s/$entry/\\1\\3/" "$switch"
fi
