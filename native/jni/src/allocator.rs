//! mimalloc, with a count of the memory in use.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mimalloc::MiMalloc;

/// Smaller blocks add up to little, and are too many for every core to count in one place.
const LEAST_COUNTED_BYTES: usize = 1024;

/// As a length it is negative, and as an address invalid.
const POISON: u8 = 0xDD;
/// The rest of a vast block may never have been touched.
const MOST_POISONED_BYTES: usize = 16 << 20;

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

/// Huge pages would make a third more memory resident than is in use. Built in, this option would
/// take them from the whole process, the JVM's heap included.
pub fn avoid_huge_pages() {
    // SAFETY: it only stores a number, before any other thread can call into this library.
    unsafe { libmimalloc_sys::mi_option_set_enabled(libmimalloc_sys::mi_option_allow_thp, false) };
}

pub fn in_use() -> usize {
    IN_USE.load(Relaxed)
}

/// The most bytes that were in use at once since the last call.
pub fn take_peak() -> usize {
    PEAK.swap(IN_USE.load(Relaxed), Relaxed)
}

#[inline]
fn count(bytes: usize) {
    if bytes >= LEAST_COUNTED_BYTES {
        let in_use = IN_USE.fetch_add(bytes, Relaxed) + bytes;
        if in_use > PEAK.load(Relaxed) {
            PEAK.fetch_max(in_use, Relaxed);
        }
    }
}

#[inline]
fn discount(bytes: usize) {
    if bytes >= LEAST_COUNTED_BYTES {
        IN_USE.fetch_sub(bytes, Relaxed);
    }
}

// SAFETY: every call goes to mimalloc unchanged, and counting does not allocate.
unsafe impl GlobalAlloc for Counting {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller's promises are those that mimalloc needs.
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: as for `alloc`.
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        discount(layout.size());
        if crate::testing::is_on() {
            // SAFETY: the block is still the caller's, and has at least this many bytes.
            unsafe { block.write_bytes(POISON, layout.size().min(MOST_POISONED_BYTES)) };
        }
        // SAFETY: the block came from mimalloc, with this layout.
        unsafe { MiMalloc.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        discount(layout.size());
        count(new_size);
        // SAFETY: the block came from mimalloc, with this layout.
        unsafe { MiMalloc.realloc(block, layout, new_size) }
    }
}
