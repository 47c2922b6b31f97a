//! Opens a remote file with one request for its tail, or with none if its footer is cached.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use arrow_buffer::Buffer;
use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;

use super::fetcher::{Fetch, Fetcher};
use super::file::RemoteFile;
use super::route::{PinnedFile, Routes};
use crate::base::error::{Error, Result};
use crate::base::host::Version;
use crate::spec::{Listing, Location, Split};

/// Holds most footers, with their page indexes, and the whole of a small file.
const TAIL_BYTES: u64 = 256 << 10;

#[derive(PartialEq)]
pub enum Footers {
    Reuse,
    Fetch,
}

pub struct Opening {
    fetcher: Arc<Fetcher>,
    split: usize,
    cache: CacheSlot,
    tail: Tail,
}

enum Tail {
    Cached(Box<PinnedFile>, Buffer),
    Fetching(Fetch<(PinnedFile, Buffer)>),
}

impl Opening {
    /// `number` is the split's place in its task.
    pub fn start(
        fetcher: &Arc<Fetcher>,
        split: &Split,
        number: usize,
        footers: Footers,
    ) -> Result<Self> {
        let (Location::Remote { listed, object }, Some(hadoop)) = (&split.location, &split.hadoop)
        else {
            return Err(Error::bug("a remote split came without its file"));
        };
        let routes = Routes::new(object.as_ref(), hadoop.clone(), fetcher)?;
        let cache = CacheSlot {
            key: (split.name.clone(), *listed, matches!(routes, Routes::Hadoop(_))),
            capacity: crate::base::memory::cache_bytes(fetcher.settings.memory_bytes),
        };
        let may_reuse = footers == Footers::Reuse && fetcher.settings.caches_footers;
        let cached = if may_reuse { cache.get() } else { None };
        let tail = match cached {
            Some((version, footer)) => Tail::Cached(Box::new(routes.assume(version)), footer),
            None => {
                // The files of one table tend to have footers of one size.
                let len = TAIL_BYTES.max(fetcher.footer_bytes.load(Relaxed) * 5 / 4);
                let size = listed.size;
                let reservation = fetcher.overdraw(len.min(size));
                Tail::Fetching(fetcher.spawn(async move {
                    let (file, tail) = routes.open(size, len).await?;
                    Ok((file, reservation.holding(tail)))
                })?)
            }
        };
        Ok(Self { fetcher: fetcher.clone(), split: number, cache, tail })
    }

    pub fn has_arrived(&self) -> bool {
        match &self.tail {
            Tail::Cached(..) => true,
            Tail::Fetching(fetch) => fetch.is_finished(),
        }
    }

    pub fn finish(self) -> Result<Arc<RemoteFile>> {
        let Self { fetcher, split, cache, tail } = self;
        let is_cached = matches!(tail, Tail::Cached(..));
        let (file, tail) = match tail {
            Tail::Cached(file, footer) => (*file, footer),
            Tail::Fetching(fetch) => {
                fetcher.wait(fetch).inspect(|(_, tail)| fetcher.count_consumed(tail.len()))?
            }
        };
        Ok(RemoteFile::new(fetcher, file, tail, split, cache, is_cached))
    }
}

/// The flag is for the route, because each tags versions in its own way.
type Key = (String, Listing, bool);
type Entry = (Version, Buffer);

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Entry> for ByBytes {
    fn weight(&self, (name, ..): &Key, (version, footer): &Entry) -> u64 {
        (size_of::<(Key, Entry)>() + name.len() + version.tag.len() + footer.len()) as u64
    }
}

static FOOTERS: LazyLock<Mutex<Cache<Key, Entry, ByBytes>>> =
    LazyLock::new(|| Mutex::new(Cache::with_weighter(4096, 0, ByBytes)));

/// One file's place in the process's cache of footers.
pub struct CacheSlot {
    key: Key,
    capacity: u64,
}

impl CacheSlot {
    fn get(&self) -> Option<Entry> {
        FOOTERS.lock().get(&self.key).cloned()
    }

    pub fn fill(&self, version: Version, footer: Buffer) {
        let mut footers = FOOTERS.lock();
        if footers.capacity() != self.capacity {
            footers.set_capacity(self.capacity);
        }
        footers.insert(self.key.clone(), (version, footer));
    }

    pub fn clear(&self) {
        FOOTERS.lock().remove(&self.key);
    }
}
