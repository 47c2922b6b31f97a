//! What the variable `SLUICE_TESTING` switches on: freed memory is overwritten, so that a use of it
//! shows, and a file with a certain name causes a panic.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ON: AtomicBool = AtomicBool::new(false);

/// The allocator cannot ask, because reading a variable allocates.
pub fn read_environment() {
    IS_ON.store(std::env::var_os("SLUICE_TESTING").is_some(), Relaxed);
}

#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub fn panic_if_asked(file: &str) {
    assert!(!(is_on() && file.contains("sluice-must-panic")), "{file} asked for a panic");
}
