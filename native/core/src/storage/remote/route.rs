//! The two ways to a remote file, and the choice between them.

use std::ops::Range;
use std::sync::Arc;

use super::fetcher::Fetcher;
use super::hadoop::ViaHadoop;
use super::store::ViaStore;
use crate::base::error::{Fault, Result};
use crate::base::host::{HadoopFile, Version};
use crate::spec::Object;

pub enum Routes {
    Hadoop(ViaHadoop),
    Store(ViaStore),
    /// Hadoop's client follows redirects and more that ours does not, so it has the last word.
    StoreThenHadoop(ViaStore, ViaHadoop),
}

/// One version of a file. A request that meets another fails.
pub struct PinnedFile {
    routes: Routes,
    pub version: Version,
}

impl Routes {
    pub fn new(
        object: Option<&Object>,
        hadoop: Arc<dyn HadoopFile>,
        fetcher: &Fetcher,
    ) -> Result<Self> {
        let hadoop = ViaHadoop::new(hadoop, fetcher);
        let Some(object) = object else { return Ok(Self::Hadoop(hadoop)) };
        Ok(match ViaStore::new(object, hadoop.clone(), fetcher) {
            store if object.is_forced => Self::Store(store?),
            Ok(store) if !store.client.is_bypassed() => Self::StoreThenHadoop(store, hadoop),
            Ok(_) => Self::Hadoop(hadoop),
            Err(error) => {
                tracing::info!("reading through Hadoop, because {error}");
                Self::Hadoop(hadoop)
            }
        })
    }

    pub fn assume(self, version: Version) -> PinnedFile {
        PinnedFile { routes: self, version }
    }

    /// Pins the version that is there now, and fetches its last `len` bytes.
    pub async fn open(self, listed_size: u64, len: u64) -> Result<(PinnedFile, Vec<u8>)> {
        let (routes, (version, tail)) = match self {
            Self::Hadoop(ref hadoop) => {
                let opened = hadoop.tail(len).await?;
                (self, opened)
            }
            Self::Store(ref store) => {
                let opened = store.tail(listed_size, len).await?;
                (self, opened)
            }
            Self::StoreThenHadoop(store, hadoop) => match store.tail(listed_size, len).await {
                Ok(opened) => (Self::StoreThenHadoop(store, hadoop), opened),
                Err(failure) => {
                    let opened = hadoop.tail(len).await?;
                    // A file that has shrunk since it was listed is no fault of the client's.
                    if opened.0.size == listed_size {
                        store.client.bypass(&failure);
                    }
                    (Self::Hadoop(hadoop), opened)
                }
            },
        };
        Ok((routes.assume(version), tail))
    }
}

impl PinnedFile {
    pub async fn get(&self, bytes: Range<u64>) -> Result<Vec<u8>> {
        match &self.routes {
            Routes::Hadoop(hadoop) => hadoop.get(bytes, &self.version).await,
            Routes::Store(store) => store.get(bytes, &self.version).await,
            Routes::StoreThenHadoop(store, hadoop) => {
                self.get_by_either(store, hadoop, bytes).await
            }
        }
    }

    async fn get_by_either(
        &self,
        store: &ViaStore,
        hadoop: &ViaHadoop,
        bytes: Range<u64>,
    ) -> Result<Vec<u8>> {
        // The routes tag versions in their own ways, and only an entity tag is common to both.
        if self.version.etag.is_none() {
            return store.get(bytes, &self.version).await;
        }
        let failure = match store.client.is_bypassed() {
            true => None,
            false => match store.get(bytes.clone(), &self.version).await {
                Err(failure) if matches!(failure.fault(), Fault::Storage(_) | Fault::Thrown(_)) => {
                    Some(failure)
                }
                settled => return settled,
            },
        };
        let found = hadoop.version().await?;
        if found.etag.is_none() && !found.is_immutable {
            return match failure {
                Some(failure) => Err(failure),
                None => store.get(bytes, &self.version).await,
            };
        }
        if !found.is_same_as(&self.version) {
            return Err(Fault::Replaced.into());
        }
        let bytes = hadoop.get(bytes, &found).await?;
        failure.iter().for_each(|failure| store.client.bypass(failure));
        Ok(bytes)
    }
}
