//! Input at each limit of `docs/reference/limits.md` is taken, and input past it is refused with the limit's name.

mod calls;
mod files;
mod growth;

use asof_tests::{Command, World, binary};

const MIB: usize = 1 << 20;

/// On Linux, `asof` with half a gibibyte of memory and a minute of processor time. Both only guard against
/// input that is read or expanded before it is refused.
fn capped(command: &str) -> Command {
    if !cfg!(target_os = "linux") {
        return asof_tests::asof([command]);
    }
    Command::new("prlimit").args(["--data=536870912", "--cpu=60", "--core=0", binary(), command])
}

fn capped_on(command: &str, world: &World) -> Command {
    capped(command).arg(world.path())
}

/// A JSON value that is this many levels deep.
fn nested(levels: usize) -> String {
    format!("{}1{}", "[".repeat(levels), "]".repeat(levels))
}
