# SPDX-License-Identifier: GPL-2.0
"""An account with no privilege, in every guest."""

from tbvlab import Lab

NAME = "user"
HOME = f"/home/{NAME}"
AS_USER = ("setpriv", f"--reuid={NAME}", f"--regid={NAME}", "--clear-groups", "--reset-env")
AS_USER = (*AS_USER, "env", f"--chdir={HOME}")

# useradd takes seconds in an emulated guest.
ADD = f"""
[ ! -d {HOME} ] || exit 0
echo '{NAME}:*:1000:1000::{HOME}:/bin/sh' >>/etc/passwd
echo '{NAME}:x:1000:' >>/etc/group
install -d -o {NAME} -g {NAME} {HOME} {HOME}/.ssh
"""
# One key is every host's and the user's.
MAKE_KEY = "rm -f /lab/ssh-key*; ssh-keygen -q -t ed25519 -N '' -f /lab/ssh-key"
TRUST_KEY = f"""
install -m 600 /lab/ssh-key /run/host-key
install -m 600 -o {NAME} /lab/ssh-key {HOME}/.ssh/id_ed25519
install -m 600 -o {NAME} /lab/ssh-key.pub {HOME}/.ssh/authorized_keys
echo "* $(cat /lab/ssh-key.pub)" >{HOME}/.ssh/known_hosts
mkdir -p /run/sshd
"""
SSHD = ("/usr/sbin/sshd", "-D", "-e", "-f", "/dev/null", "-h", "/run/host-key")

# The lab's agent has no limit on locked memory, so a login starts from the usual one.
LOG_IN = ("prlimit", f"--memlock={8 << 20}", "su", "--login", NAME, "-c")
LIMITS = "/etc/security/limits.d/30-thunderbolt-ibverbs.conf"


def add(lab: Lab) -> None:
    lab.on_all("sh", "-ec", ADD)


def install_limits(lab: Lab) -> None:
    """As the packages do."""
    lab.on_all("install", "-D", "-m", "644", "/src/packaging/limits.conf", LIMITS)


def allow_logins(lab: Lab, hosts: list[str]) -> None:
    add(lab)
    lab.sh("a", MAKE_KEY)
    lab.on_all("sh", "-ec", TRUST_KEY)
    for host in hosts:
        lab.serve(host, *SSHD, "-o", "StrictModes=no", port=22)
