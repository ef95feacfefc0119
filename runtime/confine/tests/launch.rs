//! What a launch grants, under each mechanism that this kernel has. Needs `python3`.
//!
//! The tests take turns, since each changes the working folder. Root repeats them as another user.

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
fn main() -> anyhow::Result<()> {
    asof_confine::enter_if_shim();
    linux::run()
}

#[cfg(target_os = "linux")]
#[path = "launch/linux.rs"]
mod linux;
