//! A seccomp filter that leaves TCP as the only protocol for other machines, since that is the one
//! that Landlock limits. It stops DNS and QUIC.

use std::io;

use nix::libc::{self, sock_filter};

use super::sys;

/// `AUDIT_ARCH_*`, for those on which the offsets below are right and there is no `socketcall`.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xC000_00B7)
} else {
    None
};

/// Offsets in `struct seccomp_data`.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const FAMILY: u32 = 16;
const TYPE: u32 = 24;
const PROTOCOL: u32 = 32;

const X32_CALL: u32 = 0x4000_0000;
const TYPE_WITHOUT_FLAGS: u32 = 0xF;

pub(super) fn install() -> io::Result<()> {
    let architecture = ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?;
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let mask = |bits| step(libc::BPF_ALU | libc::BPF_AND, bits, 0, 0);
    // Each of these two guards the step after it.
    let when = |value| step(libc::BPF_JMP | libc::BPF_JEQ, value, 0, 1);
    let unless = |value| step(libc::BPF_JMP | libc::BPF_JEQ, value, 1, 0);
    let allow = step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);
    let fail = |code: i32| step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | code as u32, 0, 0);
    #[rustfmt::skip]
    let program = [
        load(ARCH),
        unless(architecture), fail(libc::ENOSYS),
        load(NUMBER), mask(!X32_CALL),
        // A ring can make sockets without this call.
        when(libc::SYS_io_uring_setup as u32), fail(libc::ENOSYS),
        unless(libc::SYS_socket as u32), allow,
        load(FAMILY),
        when(libc::AF_UNIX as u32), allow,
        when(libc::AF_NETLINK as u32), allow,
        // This skips the test for IPv6.
        step(libc::BPF_JMP | libc::BPF_JEQ, libc::AF_INET as u32, 2, 0),
        unless(libc::AF_INET6 as u32), fail(libc::EACCES),
        load(TYPE), mask(TYPE_WITHOUT_FLAGS),
        unless(libc::SOCK_STREAM as u32), fail(libc::EACCES),
        load(PROTOCOL),
        when(0), allow,
        when(libc::IPPROTO_TCP as u32), allow,
        // A client that asked for multipath TCP then falls back to the plain kind.
        fail(libc::EPROTONOSUPPORT),
    ];
    Ok(sys::filter_calls(&program)?)
}
