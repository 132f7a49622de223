# SPDX-License-Identifier: GPL-2.0
# `make rpm` makes the tarball and defines project_version.
Name: thunderbolt-ibverbs
# Above the hellas-ai driver's package of the same name.
Epoch: 1
Version: %{project_version}
Release: 1%{?dist}
Summary: RDMA over a Thunderbolt or USB4 cable
License: GPL-2.0-only
Source: %{name}-%{version}.tar.gz
BuildRequires: gcc make
BuildRequires: pkgconfig(libibverbs) pkgconfig(librdmacm) pkgconfig(libmnl) pkgconfig(json-c)

%description
The module thunderbolt_ibverbs joins hosts by Thunderbolt or USB4 cables, and
gives each an RDMA device and a network device.

%package dkms
Summary: RDMA over a Thunderbolt or USB4 cable: the kernel module
BuildArch: noarch
Requires: dkms dos2unix iproute openssl udev
Recommends: %{name}-tools rdma-core libibverbs
# The hellas-ai driver's provider.
Obsoletes: usb4-rdma-provider < 1:0

%description dkms
The module's source for DKMS, and the udev rules that load the module and give
the link its addresses. It needs Linux 6.12 or later.

%package tools
Summary: RDMA over a Thunderbolt or USB4 cable: the tools
Requires(pre): grep sed
Requires(postun): grep sed
Suggests: openssh-clients

%description tools
tbverbs shows the peers, measures them and says what is wrong with them. The
package also lets programs find a peer by its name, lifts the limit on locked
memory, and lets Open MPI use the device.

%prep
%setup -q

%build
%make_build -C cli WERROR=

%install
make install-driver DESTDIR=%{buildroot} PREFIX=%{_prefix} SBINDIR=%{_sbindir}
make -C cli install DESTDIR=%{buildroot} PREFIX=%{_prefix}
make install-nss install-settings DESTDIR=%{buildroot} NSSDIR=%{_libdir}

# rpm appends the file that -f names to the lines below it.
%pre dkms -f packaging/unregister.sh

%posttrans dkms -f packaging/activate.sh
dkms install %{name}/%{version} || echo 'The module was not built; see `tbverbs doctor`.' >&2

%preun dkms
[ "$1" != 0 ] || dkms remove %{name}/%{version} --all || true

%postun dkms -f packaging/deactivate.sh
[ "$1" = 0 ] || exit 0
rm -f /etc/%{name}.key /etc/modprobe.d/%{name}-key.conf

%pre tools -f packaging/add-nss.sh
[ ! -e %{_libdir}/libnss_tbverbs.so.2 ] || exit 0

%postun tools -f packaging/remove-nss.sh
[ "$1" = 0 ] || exit 0

%files dkms
%license LICENSE
/usr/src/%{name}-%{version}
%{_prefix}/lib/udev/rules.d/70-%{name}.rules
%{_datadir}/dkms/modules_to_force_install/%{name}
%{_sbindir}/tbv-identity
%{_mandir}/man8/tbv-identity.8*

%files tools
%license LICENSE
%doc docs/*.md
%config(noreplace) /etc/security/limits.d/30-%{name}.conf
%config(noreplace) /etc/profile.d/%{name}.sh
%{_bindir}/tbverbs
%{_libdir}/libnss_tbverbs.so.2
%{_mandir}/man1/tbverbs.1*
%{_datadir}/bash-completion/completions/tbverbs
