# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# Before a first install: puts `tbverbs` on the hosts line. It goes last, but nothing is reached
# after `resolve [!UNAVAIL=return]`, so there it goes before that. It defers to the others anyway.
switch=${DPKG_ROOT:-}/etc/nsswitch.conf
hosts='^[[:space:]]*hosts[[:space:]]*:'
if grep -Eqs "$hosts([^#]*[[:space:]])?tbverbs([[:space:]#]|\$)" "$switch"; then
	:
elif [ -L "$switch" ] || ! grep -Eqs "$hosts" "$switch"; then
	# A link leads to a generated file, such as authselect's.
	echo "To reach peers by name, add tbverbs to the hosts line of /etc/nsswitch.conf." >&2
else
	sed -Ei -e "/$hosts/!b" -e 's/^([^#]*[[:space:]])(resolve[[:space:]]*\[)/\1tbverbs \2/' -e t \
		-e 's/^[^#]*[^#[:space:]]/& tbverbs/' "$switch"
fi
