//! Where bytes come from. Decoders ask a [`Source`] for ranges and know nothing else about it.

mod checksums;
mod local;

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;

use crate::error::{Error, Fault, Result};
use crate::metrics::Metrics;
use crate::request::Location;
use checksums::Checksummed;
use local::LocalFile;

pub trait Source: Send + Sync {
    fn size(&self) -> u64;

    /// Exactly the bytes of `range`, which must lie inside the file.
    fn read(&self, range: Range<u64>) -> Result<Buffer>;

    /// The same for a range that the file itself gives for `what`.
    fn read_checked(&self, range: Range<u64>, what: &str) -> Result<Buffer> {
        if range.start > range.end || range.end > self.size() {
            return Err(Error::corrupt(format!("{what} lies outside the file")));
        }
        self.read(range)
    }
}

pub fn open(location: &Location, metrics: &Arc<Metrics>) -> Result<Arc<dyn Source>> {
    let Location::Local { path, checksums } = location;
    let file = LocalFile::open(path, metrics.clone())?;
    match checksums.as_ref().map(|path| LocalFile::open(path, metrics.clone())) {
        Some(Ok(sums)) => Checksummed::wrap(file, sums),
        // Hadoop too reads on without checksums that it cannot open.
        Some(Err(error)) if *error.fault() != Fault::Missing => {
            tracing::warn!("ignoring the checksums of {path}: {error}");
            Ok(Arc::new(file))
        }
        _ => Ok(Arc::new(file)),
    }
}
