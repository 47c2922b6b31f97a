//! Requests through `object_store`, which retries them and resumes a body that is cut short.

use std::error::Error as _;
use std::ops::Range;
use std::sync::Arc;

use futures_util::TryStreamExt;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::client::{Client, Options};
use super::fetcher::Fetcher;
use super::hadoop::ViaHadoop;
use crate::base::error::{Error, Fault, Result};
use crate::base::host::{Credentials, Version};
use crate::base::metrics::{Metric, Metrics};
use crate::spec::{Object, Service};

/// Enough to learn the bucket's region and then to see the credentials expire.
const MOST_SIGNINGS: usize = 3;

pub struct ViaStore {
    pub client: Arc<Client>,
    /// It has the credentials.
    hadoop: ViaHadoop,
    path: Path,
    metrics: Arc<Metrics>,
}

impl ViaStore {
    pub fn new(object: &Object, hadoop: ViaHadoop, fetcher: &Fetcher) -> Result<Self> {
        let settings = &fetcher.settings;
        let mut policy = settings.retry_policy();
        if object.is_forced && settings.retries.is_none() {
            policy = policy.at_least(object.hadoop_retries);
        }
        let opened = Client::shared(&object.store, policy, settings.timeout())
            .and_then(|client| Ok((client, Path::parse(&object.key)?)));
        let (client, path) = opened.map_err(|error| translate(error, &Credentials::new()))?;
        Ok(Self { client, hadoop, path, metrics: fetcher.metrics.clone() })
    }

    pub async fn tail(&self, listed_size: u64, len: u64) -> Result<(Version, Vec<u8>)> {
        let size = match listed_size {
            0 => self.signed(|store| async move { Ok(store.head(&self.path).await?.size) }).await?,
            listed => listed,
        };
        let (version, tail) = self.request(size.saturating_sub(len)..size, None).await?;
        if version.size == size {
            return Ok((version, tail));
        }
        let tail = self.get(version.size.saturating_sub(len)..version.size, &version).await?;
        Ok((version, tail))
    }

    pub async fn get(&self, bytes: Range<u64>, pinned: &Version) -> Result<Vec<u8>> {
        let (found, bytes) =
            self.request(bytes, pinned.is_settled.then(|| pinned.tag.clone())).await?;
        // Not every server minds the condition.
        if found != *pinned {
            return Err(Fault::Replaced.into());
        }
        Ok(bytes)
    }

    async fn request(
        &self,
        bytes: Range<u64>,
        if_match: Option<String>,
    ) -> Result<(Version, Vec<u8>)> {
        self.metrics.add(Metric::NativeFetches, 1);
        let most_bytes = (bytes.end - bytes.start) as usize;
        let options = &GetOptions { range: Some(bytes.into()), if_match, ..GetOptions::default() };
        let fetch = |store: Arc<dyn ObjectStore>| async move {
            let mut body = crate::base::memory::buffer(most_bytes).map_err(Failure::Ours)?;
            let reply = store.get_opts(&self.path, options.clone()).await?;
            let version = self.version_of(&reply.meta);
            let (len, mut parts) = (reply.range.end - reply.range.start, reply.into_stream());
            while let Some(part) = parts.try_next().await? {
                body.extend_from_slice(&part);
            }
            if body.len() as u64 != len {
                let fault =
                    Fault::Storage(format!("the server sent {} bytes of {len}", body.len()));
                return Err(Failure::Ours(fault.into()));
            }
            Ok((version, body))
        };
        self.signed(fetch).await.inspect(|_| self.client.note_success())
    }

    /// Like Hadoop's connectors, it asks the provider for each request, and leaves caching to that.
    /// A request that failed is made again only if it would now be signed or sent differently.
    async fn signed<T, Request: Future<Output = Result<T, Failure>>>(
        &self,
        request: impl Fn(Arc<dyn ObjectStore>) -> Request,
    ) -> Result<T> {
        let mut failed: Option<(Options, Error)> = None;
        for _ in 0..MOST_SIGNINGS {
            let credentials = self.hadoop.credentials().await?;
            let options = self.client.options(&credentials);
            if failed.as_ref().is_some_and(|(tried, _)| *tried == options) {
                break;
            }
            let reply = async { request(self.client.store(&options)?).await };
            let error = match reply.await {
                Ok(reply) => return Ok(reply),
                Err(Failure::Ours(error)) => return Err(error),
                Err(Failure::Store(error)) => translate(error, &credentials),
            };
            if !matches!(error.fault(), Fault::Storage(_)) {
                return Err(error);
            }
            failed = Some((options, error));
        }
        Err(failed.map_or_else(|| Error::bug("no request was made"), |(_, error)| error))
    }

    fn version_of(&self, meta: &ObjectMeta) -> Version {
        Version {
            size: meta.size,
            is_immutable: false,
            is_settled: meta.e_tag.is_some(),
            tag: meta.e_tag.clone().unwrap_or_else(|| meta.last_modified.to_rfc3339()),
            // Google's two protocols give different entity tags, but the same generation.
            etag: match self.client.config.service {
                Service::Gcs => meta.version.clone(),
                Service::S3 | Service::Azure => meta.e_tag.clone(),
            },
        }
    }
}

enum Failure {
    Store(object_store::Error),
    Ours(Error),
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        Self::Store(error)
    }
}

fn translate(error: object_store::Error, credentials: &Credentials) -> Error {
    match error {
        object_store::Error::NotFound { .. } => Fault::Missing.into(),
        object_store::Error::Precondition { .. } => Fault::Replaced.into(),
        _ => {
            let mut message = error.to_string();
            let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
            if let Some(root) = root.map(ToString::to_string).filter(|root| !message.contains(root))
            {
                message = format!("{message}: {root}");
            }
            // A server that refuses a signature may quote the request.
            let hidden =
                credentials.values().fold(message, |text, secret| text.replace(secret, "[secret]"));
            Fault::Storage(hidden).into()
        }
    }
}
