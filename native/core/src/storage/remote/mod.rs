//! Files for which each request takes long.
//!
//! The scan announces the ranges that it will read. They are cut into pieces, one request each,
//! which the task's [`Fetcher`] starts in the order of need, as memory allows. All decisions are
//! made on the task's thread; the runtime only carries out requests.

mod client;
mod fetcher;
mod file;
mod hadoop;
mod layout;
mod opening;
mod piece;
mod route;
mod store;

pub use client::trust;
pub use fetcher::Fetcher;
pub use file::RemoteFile;
pub use opening::{Footers, Opening};
