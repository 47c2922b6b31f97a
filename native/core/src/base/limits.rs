//! Bounds on what a file can make us allocate or recurse into. Each is far above any real file.

pub const FOOTER_BYTES: u64 = 256 << 20;
/// Its statistics can hold the page's least and greatest values in full.
pub const PAGE_HEADER_BYTES: u64 = 128 << 20;
/// Of ORC, once decompressed. Its writers keep under an eighth of this.
pub const CHUNK_BYTES: u64 = 64 << 20;
/// Of fields, row groups, columns or pages.
pub const LIST_ENTRIES: u64 = 1 << 22;
/// Keeps every level within a byte, and the recursion within any thread's stack.
pub const SCHEMA_DEPTH: usize = 250;
/// Each leaf has its own copy of its path.
pub const SCHEMA_PATH_BYTES: usize = 256 << 20;
/// In one row, or in one page that is not PLAIN or dictionary keys.
pub const VALUES: usize = 1 << 27;
/// In one row, dictionary or page of deltas. For more, the system must show that it has the memory.
pub const UNPROVEN_VALUES: usize = 1 << 22;
/// Spark's own limit, on a variant's value and on its metadata.
pub const VARIANT_BYTES: usize = 128 << 20;
/// Spark's JSON parser stops at 1,000.
pub const VARIANT_DEPTH: usize = 1024;
/// Of collections inside collections.
pub const GEOMETRY_DEPTH: usize = 1024;
