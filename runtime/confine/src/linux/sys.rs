//! The system calls that `nix` does not wrap, or not in the form needed.

use std::{
    mem,
    net::Ipv4Addr,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::process::ExitStatusExt,
    },
    path::Path,
    process::ExitStatus,
    ptr,
};

use asof_trace::Exit;
use nix::{
    NixPath,
    errno::Errno,
    libc,
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::socket::{AddressFamily, SockFlag, SockType, socket},
    unistd::Pid,
};

/// Zero where Landlock is missing, switched off or filtered out.
pub(super) fn landlock_version() -> libc::c_long {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory and creates nothing.
    #[expect(unsafe_code)]
    let version = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0_usize, ASK_VERSION)
    };
    version.max(0)
}

/// Makes the mount at `path`, and every mount beneath it, read-only.
pub(super) fn make_read_only(path: &Path) -> nix::Result<()> {
    change_mount(path, libc::AT_RECURSIVE, libc::MOUNT_ATTR_RDONLY, 0)
}

pub(super) fn make_writable(path: &Path) -> nix::Result<()> {
    change_mount(path, 0, 0, libc::MOUNT_ATTR_RDONLY)
}

fn change_mount(path: &Path, flags: libc::c_int, set: u64, clear: u64) -> nix::Result<()> {
    // `struct mount_attr`: what to set, what to clear, a propagation type and a user namespace.
    let attributes = [set, clear, 0, 0];
    let size = size_of_val(&attributes);
    // SAFETY: the call only reads the path, which ends in NUL, and `size` bytes of `attributes`.
    #[expect(unsafe_code)]
    let result = path.with_nix_path(|path| unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            attributes.as_ptr(),
            size,
        )
    })?;
    Errno::result(result).map(drop)
}

/// Leaves root only what it needs to work with other users' files and to switch user. Mounting,
/// tracing, making devices and opening files by handle all go.
pub(super) fn drop_capabilities() -> nix::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    /// `CHOWN`, `DAC_OVERRIDE`, `FOWNER`, `FSETID`, `KILL`, `SETGID`, `SETUID` and `NET_BIND_SERVICE`.
    const KEPT: u32 = 1 | 1 << 1 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 6 | 1 << 7 | 1 << 10;
    let mut this_process = [VERSION_3, 0];
    // The effective, permitted and inheritable sets: first their low halves, then their high ones.
    let mut sets = [0_u32; 6];
    let mut call = |number, sets: &mut [u32; 6]| {
        // SAFETY: version 3 of both calls uses a header of two words and sets of six.
        #[expect(unsafe_code)]
        let result = unsafe { libc::syscall(number, this_process.as_mut_ptr(), sets.as_mut_ptr()) };
        Errno::result(result).map(drop)
    };
    call(libc::SYS_capget, &mut sets)?;
    call(libc::SYS_capset, &mut [sets[0] & KEPT, sets[1] & KEPT, 0, 0, 0, 0])
}

/// Marks every descriptor above stderr close-on-exec. One that the harness inherited would let the
/// agent bypass both the mounts and Landlock.
pub(super) fn close_inherited_on_exec() {
    // SAFETY: this only sets a flag, so no descriptor is closed under its owner. Every kernel that
    // has Landlock or `mount_setattr` has the flag.
    #[expect(unsafe_code)]
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC)
    };
}

/// Installs a seccomp filter for this process and its descendants.
pub(super) fn filter_calls(program: &[libc::sock_filter]) -> nix::Result<()> {
    let program =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
    // SAFETY: the call only reads `program`, and the `len` instructions that it points to.
    #[expect(unsafe_code)]
    let result = unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) };
    Errno::result(result).map(drop)
}

pub(super) fn bring_up_loopback() -> nix::Result<()> {
    configure_interface("lo", libc::SIOCSIFFLAGS, |request| {
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    })
}

pub(super) fn add_loopback_address(address: Ipv4Addr) -> nix::Result<()> {
    // `struct sockaddr_in`: after the family come a port and the address.
    let mut sa_data = [0; 14];
    sa_data[2..6].copy_from_slice(&address.octets().map(|byte| byte as libc::c_char));
    let sa_family = libc::AF_INET as libc::sa_family_t;
    configure_interface("lo:1", libc::SIOCSIFADDR, |request| {
        request.ifr_ifru.ifru_addr = libc::sockaddr { sa_family, sa_data };
    })
}

fn configure_interface(
    name: &str,
    setting: libc::c_ulong,
    fill: impl FnOnce(&mut libc::ifreq),
) -> nix::Result<()> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    // SAFETY: all zeroes is a valid `ifreq`, and an `ifreq` is what these requests read.
    #[expect(unsafe_code)]
    let result = unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        for (slot, byte) in request.ifr_name.iter_mut().zip(name.bytes()) {
            *slot = byte as libc::c_char;
        }
        fill(&mut request);
        libc::ioctl(socket.as_raw_fd(), setting as _, &raw const request)
    };
    Errno::result(result).map(drop)
}

/// Says which descriptors can be read or have closed: none, if a signal cut the wait short.
pub(super) fn wait_until_readable<const N: usize>(
    descriptors: [BorrowedFd<'_>; N],
) -> nix::Result<[bool; N]> {
    let mut polled = descriptors.map(|fd| PollFd::new(fd, PollFlags::POLLIN));
    match poll(&mut polled, PollTimeout::NONE) {
        Ok(_) | Err(Errno::EINTR) => Ok(polled.map(|entry| entry.any().unwrap_or(true))),
        Err(error) => Err(error),
    }
}

/// The result of one attempt to reap a child.
pub(super) enum Reaped {
    Child(Pid, Exit),
    NoneYet,
    NoChildren,
}

/// Never blocks. The `waitpid` of `nix` would lose a child that died of a real-time signal.
pub(super) fn reap() -> Reaped {
    let mut status = 0;
    // SAFETY: the call writes one integer to `status`.
    #[expect(unsafe_code)]
    let pid = unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG | libc::__WALL) };
    let status = ExitStatus::from_raw(status);
    match pid {
        ..0 => Reaped::NoChildren,
        0 => Reaped::NoneYet,
        _ => {
            Reaped::Child(Pid::from_raw(pid), Exit { code: status.code(), signal: status.signal() })
        }
    }
}
