# SPDX-License-Identifier: GPL-2.0
"""The kernel's own clients, NVMe over Fabrics, NFS and iSER. Host a serves and host b runs fio."""

import json

import plain_user
import pytest
import scsi_modules
from client_support import CLEAN_AND_LOSSY, MIB, TWO_HOSTS, assert_rdma_brought, counted, recipe

pytestmark = TWO_HOSTS

SIZE = 16 * MIB
FIO = (
    *("fio", "--name=verify", "--direct=1", "--ioengine=libaio", "--iodepth=16"),
    *("--rw=randwrite", "--bsrange=4k-256k", f"--size={SIZE}", "--output-format=json"),
    *("--verify=crc32c", "--verify_fatal=1", "--verify_state_save=0", "--invalidate=0"),
)

NQN = "nqn.2026-01.org.example:disk"
START_NVME_TARGET = """
modprobe --all nvmet-rdma loop
mount -t configfs none /sys/kernel/config
cd /sys/kernel/config/nvmet
mkdir subsystems/{nqn} subsystems/{nqn}/namespaces/1 ports/1
truncate -s {size} /tmp/disk
echo 1 >subsystems/{nqn}/attr_allow_any_host
losetup --find --show /tmp/disk >subsystems/{nqn}/namespaces/1/device_path
echo 1 >subsystems/{nqn}/namespaces/1/enable
echo rdma >ports/1/addr_trtype
echo ipv4 >ports/1/addr_adrfam
echo {address} >ports/1/addr_traddr
echo 4420 >ports/1/addr_trsvcid
ln -s $PWD/subsystems/{nqn} ports/1/subsystems/
"""
STOP_NVME_TARGET = f"""
cd /sys/kernel/config/nvmet
rm ports/1/subsystems/{NQN}
rmdir ports/1 subsystems/{NQN}/namespaces/1 subsystems/{NQN}
cd /
umount /sys/kernel/config
losetup --detach-all
rm /tmp/disk
"""

# No client has anything to reclaim, so the grace period can end at once.
START_NFS_SERVER = """
modprobe --all nfsd rpcrdma
mount -t nfsd nfsd /proc/fs/nfsd
mount -t tmpfs none /srv
exportfs -o rw,no_root_squash,insecure,fsid=0 b:/srv
rpc.mountd --no-nfs-version 3
rpc.nfsd --no-nfs-version 3 --rdma=20049
echo Y >/proc/fs/nfsd/v4_end_grace
"""
STOP_NFS_SERVER = "rpc.nfsd 0; exportfs -ua; umount /srv /proc/fs/nfsd"

IQN = "iqn.2026-01.org.example"
PREPARE_ISER_TARGET = f"""
mkdir -p /run/dbus
rm -f /run/dbus/pid
dbus-daemon --system >/dev/null 2>&1
modprobe configfs
mount -t configfs none /sys/kernel/config
truncate -s {SIZE} /tmp/disk
"""
STOP_ISER_TARGET = "targetcli clearconfig confirm=true; umount /sys/kernel/config; rm /tmp/disk"
START_ISER_INITIATOR = f"""
mkdir -p /run/lock
echo InitiatorName={IQN}:b >/etc/iscsi/initiatorname.iscsi
iscsid
"""


def write_and_verify(lab, path, as_user=()):
    report = lab.on("b", *as_user, *FIO, f"--filename={path}", timeout=240)
    (job,) = json.loads(report.stdout)["jobs"]
    assert job["error"] == 0
    assert job["write"]["io_bytes"] == job["read"]["io_bytes"] == SIZE


@CLEAN_AND_LOSSY
def test_nvme_over_fabrics(lab, lossy):
    target, disk = lab.address("a"), "/dev/nvme0n1"
    loading = lab.start("b", "modprobe", "nvme-rdma")
    lab.sh("a", START_NVME_TARGET.format(nqn=NQN, size=SIZE, address=target))
    loading.wait()
    with counted(lab, lossy) as added:
        lab.on("b", "nvme", "connect", "-t", "rdma", "-a", target, "-s", 4420, "-n", NQN)
        lab.wait_until(lambda: lab.on("b", "test", "-b", disk, check=False).returncode == 0, disk)
        write_and_verify(lab, disk)
        lab.on("b", "nvme", "disconnect", "-n", NQN)
    lab.sh("a", STOP_NVME_TARGET)
    assert_rdma_brought(added, a=SIZE, b=SIZE)


@CLEAN_AND_LOSSY
def test_nfs(lab, lossy):
    loading = lab.start("b", "modprobe", "--all", "nfsv4", "rpcrdma")
    lab.sh("a", START_NFS_SERVER)
    loading.wait()
    with counted(lab, lossy) as added:
        lab.on("b", "mount", "-t", "nfs4", "-o", "rdma,port=20049", "a:/", "/mnt")
        write_and_verify(lab, "/mnt/file")
        lab.on("b", "umount", "/mnt")
    lab.sh("a", STOP_NFS_SERVER)
    assert_rdma_brought(added, a=SIZE, b=SIZE)


@pytest.mark.lab(kernel="stable")
@CLEAN_AND_LOSSY
def test_iser(lab, as_user, lossy):
    disk = "/dev/sda"
    names = f"IQN={IQN} DISK=/tmp/disk A={lab.address('a')}\n"
    target, initiator = recipe("iSER")
    scsi_modules.load(lab)
    starting = lab.start("b", "sh", "-ec", START_ISER_INITIATOR)
    lab.sh("a", PREPARE_ISER_TARGET + names + target)
    starting.wait()
    with counted(lab, lossy) as added:
        lab.sh("b", names + initiator)
        lab.wait_until(lambda: lab.on("b", "test", "-b", disk, check=False).returncode == 0, disk)
        lab.on("b", "chown", plain_user.NAME, disk)
        write_and_verify(lab, disk, as_user)
        lab.on("b", "iscsiadm", "-m", "node", "--logout")
    lab.sh("a", STOP_ISER_TARGET)
    assert_rdma_brought(added, a=SIZE, b=SIZE)
