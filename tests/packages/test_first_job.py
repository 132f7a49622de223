# SPDX-License-Identifier: GPL-2.0
"""From the packages to an MPI job by host name, as a plain user, with the README's commands.

The tests run in order, on one boot.
"""

import re

from client_support import GUEST_FILES, MIB, assert_rdma_brought, counted

from shared_lab import KEY_FILE
from tbvlab import paths
from tbvlab.module import NAME as MODULE

SIZES = (8, 8192, 4 * MIB)
PROGRAM = f"python3 {GUEST_FILES}/allreduce.py {' '.join(map(str, SIZES))}"
STOCK_LIMIT_KIB = 8192
# What a user has beforehand: an account on each host, whose ssh key the other trusts.
ACCOUNT = """
useradd --create-home --shell /bin/bash --password '*' user
cd /home/user
mkdir .ssh build
cp /etc/ssh/ssh_host_ed25519_key .ssh/id_ed25519
cp /etc/ssh/ssh_host_ed25519_key.pub .ssh/authorized_keys
echo "* $(cat .ssh/authorized_keys)" >.ssh/known_hosts
cp -r /lab/release/deb build
chown -R user: .
chmod 755 .
"""


def readme(start):
    """The README's one command that starts so."""
    text = (paths.CHECKOUT / "README.md").read_text()
    (command,) = re.findall(rf"(?m)^{re.escape(start)}[^#\n]*", text)
    return command.strip()


def log_in(lab, command, check=True):
    """Runs it in a new login on a. The lab's agent has no limit, so that is put back first."""
    stock = ["prlimit", f"--memlock={STOCK_LIMIT_KIB * 1024}"]
    return lab.on("a", *stock, "su", "--login", "user", "-c", command, timeout=240, check=check)


def as_root(lab, command):
    lab.on_all("sh", "-ec", f"cd /home/user; echo y | {command}", timeout=600)


def is_stock(lab):
    probe = "ulimit -l; getent hosts b; env | grep OMPI; grep tbverbs /etc/nsswitch.conf"
    return log_in(lab, probe, check=False).stdout == f"{STOCK_LIMIT_KIB}\n"


def test_installing_gives_names_and_locked_memory(guests):
    guests.on_all("sh", "-ec", ACCOUNT)
    assert is_stock(guests)

    # The `debs` fixture has run the first half.
    as_root(guests, readme("make deb").removeprefix("make deb && sudo "))
    guests.wait_until(lambda: log_in(guests, "getent hosts b", check=False).stdout, "b's name")
    assert "No problem found" in log_in(guests, readme("tbverbs doctor")).stdout
    log_in(guests, readme("tbverbs ping"))
    assert log_in(guests, readme("ssh b")).stdout == "b\n"
    assert log_in(guests, "ulimit -l; ssh b ulimit -l").stdout.split() == ["unlimited"] * 2


def test_an_mpi_job_by_host_name_uses_rdma(guests):
    with counted(guests, lossy=False, may_fail=1) as added:
        job = log_in(guests, readme("mpirun").replace("PROGRAM", PROGRAM))
    assert sorted(job.stdout.splitlines()) == ["correct on a", "correct on b"]
    assert job.stderr == ""
    assert_rdma_brought(added, a=sum(SIZES), b=sum(SIZES))


def test_a_key_is_made_and_changed_over_ssh_and_comes_back_with_the_module(guests):
    def state(host):
        device = guests.counters(host).device
        key = guests.on(host, "cat", KEY_FILE).stdout
        return device["keys"], device["key_required"], key

    guests.on_all("sh", "-ec", "cp -r /home/user/.ssh /root")
    binds, keys = guests.counters("a").peers["b"]["binds"], set()
    for _ in range(2):
        guests.on("a", "tbverbs", "key", "new", "b", timeout=240)
        count, required, key = state("a")
        assert (count, required) == (1, 1) and state("b") == state("a")
        keys.add(key)
    assert len(keys) == 2 and guests.counters("a").peers["b"]["binds"] == binds

    guests.sh("b", f"rmmod {MODULE}; modprobe {MODULE}", timeout=240)
    guests.wait_until(lambda: not log_in(guests, "ssh b true", check=False).returncode, "b")
    assert state("b") == state("a")

    guests.on("a", "tbverbs", "key", "remove", "b", timeout=240)
    assert not any(guests.counters(host).device["keys"] for host in guests.hosts)


def test_mpi_still_runs_with_no_cable(guests):
    guests.cable("a-b", "--unplug")
    port = "/sys/class/infiniband/tbv0/ports/1/state"
    guests.wait_until(lambda: "DOWN" in guests.on("a", "cat", port).stdout, "the port to go down")
    job = log_in(guests, f"mpirun -H a,a --map-by :oversubscribe {PROGRAM}")
    assert (job.stdout.splitlines(), job.stderr) == (["correct on a"] * 2, "")


def test_removal_takes_the_settings_away(guests):
    guests.on("a", "dpkg", "--purge", "thunderbolt-ibverbs-tools", timeout=240)
    assert is_stock(guests)
