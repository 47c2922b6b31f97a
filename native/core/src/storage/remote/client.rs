//! The native client for one bucket: its connections, the bucket's region, and its bypass.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::{BackoffConfig, Certificate, ClientOptions, ObjectStore, RetryConfig};
use parking_lot::Mutex;
use quick_cache::sync::Cache;

use crate::base::error::{Error, Result};
use crate::base::host::Credentials;
use crate::spec::{RetryPolicy, Service, StoreConfig};

/// A bypass is short, since throttling passes. It grows each time that the client fails again.
const FIRST_BYPASS: Duration = Duration::from_secs(5);
const LONGEST_BYPASS: Duration = Duration::from_secs(3600);

static TRUSTED: OnceLock<Vec<Certificate>> = OnceLock::new();

/// Takes the JVM's root certificates, in PEM, so that both routes trust the same servers.
pub fn trust(roots: &[u8]) -> Result<()> {
    let roots = Certificate::from_pem_bundle(roots).map_err(Error::bug)?;
    TRUSTED.get_or_init(|| roots);
    Ok(())
}

/// All that decides where a request goes and how it is signed, in the keys of `object_store`.
pub type Options = BTreeMap<String, String>;

/// All users of a bucket share one, for each request brings its own credentials.
pub struct Client {
    pub config: StoreConfig,
    http: Http,
    retry: RetryConfig,
    latest: Mutex<Option<(Options, Arc<dyn ObjectStore>)>>,
    /// Since when, and for how long. Hadoop has read what this client could not, and it has not succeeded since.
    bypass: Mutex<Option<(Instant, Duration)>>,
}

impl Client {
    pub fn shared(
        config: &StoreConfig,
        policy: RetryPolicy,
        timeout: Duration,
    ) -> object_store::Result<Arc<Self>> {
        type Key = (StoreConfig, RetryPolicy, Duration);
        static CLIENTS: LazyLock<Cache<Key, Arc<Client>>> = LazyLock::new(|| Cache::new(128));
        CLIENTS.get_or_insert_with(&(config.clone(), policy, timeout), || {
            Ok(Arc::new(Self {
                config: config.clone(),
                http: Http::connect(config, timeout)?,
                retry: retry_config(policy),
                latest: Mutex::default(),
                bypass: Mutex::default(),
            }))
        })
    }

    pub fn options(&self, credentials: &Credentials) -> Options {
        let mut options = self.config.options.clone();
        // With neither, `object_store` would ask the cloud's metadata service.
        options.insert("skip_signature".into(), credentials.is_empty().to_string());
        options.extend(credentials.clone());
        let region = self.http.bucket_region.lock().clone();
        if let Some((endpoint, region)) = self.config.regional_endpoint.as_ref().zip(region)
            && options.get("region") != Some(&region)
        {
            options.insert("endpoint".into(), endpoint.replace("{region}", &region));
            options.insert("region".into(), region);
        }
        options
    }

    pub fn store(&self, options: &Options) -> object_store::Result<Arc<dyn ObjectStore>> {
        let mut latest = self.latest.lock();
        if let Some((_, store)) = latest.as_ref().filter(|(known, _)| known == options) {
            return Ok(store.clone());
        }
        // The builders share their methods, but no trait.
        macro_rules! build {
            ($builder:ty) => {{
                let mut builder = <$builder>::new()
                    .with_http_connector(self.http.clone())
                    .with_retry(self.retry.clone());
                for (key, value) in options {
                    builder = builder.with_config(key.parse()?, value);
                }
                Arc::new(builder.build()?)
            }};
        }
        let store: Arc<dyn ObjectStore> = match self.config.service {
            Service::S3 => build!(AmazonS3Builder),
            Service::Azure => build!(MicrosoftAzureBuilder),
            Service::Gcs => build!(GoogleCloudStorageBuilder),
        };
        *latest = Some((options.clone(), store.clone()));
        Ok(store)
    }

    pub fn is_bypassed(&self) -> bool {
        self.bypass.lock().is_some_and(|(since, length)| since.elapsed() < length)
    }

    pub fn bypass(&self, failure: &Error) {
        let mut bypass = self.bypass.lock();
        let length = match *bypass {
            Some((since, length)) if since.elapsed() < length => return,
            Some((_, length)) => LONGEST_BYPASS.min(length * 4),
            None => FIRST_BYPASS,
        };
        *bypass = Some((Instant::now(), length));
        let options = &self.config.options;
        let bucket = options.get("bucket").or(options.get("container_name"));
        tracing::warn!(
            "reading {} through Hadoop from now on, because the native client failed: {failure}. \
             It is tried again in {length:?}",
            bucket.map_or("", String::as_str)
        );
    }

    pub fn note_success(&self) {
        self.bypass.lock().take_if(|(since, length)| since.elapsed() >= *length);
    }
}

fn retry_config(policy: RetryPolicy) -> RetryConfig {
    let backoff = BackoffConfig {
        init_backoff: Duration::from_millis(policy.first_pause_millis),
        max_backoff: Duration::from_millis(
            policy.longest_pause_millis.max(policy.first_pause_millis),
        ),
        // Each pause is drawn at random up to this multiple of the last, so it about doubles.
        base: 4.0,
    };
    let retry_timeout = Duration::from_millis(policy.patience_millis);
    RetryConfig { backoff, max_retries: policy.retries, retry_timeout }
}

/// A pool of connections that outlives any credentials.
#[derive(Clone, Debug)]
struct Http {
    pool: HttpClient,
    /// S3 names it when it refuses a request that was meant for another.
    bucket_region: Arc<Mutex<Option<String>>>,
}

impl Http {
    fn connect(config: &StoreConfig, timeout: Duration) -> object_store::Result<Self> {
        // It fails only if this has been done before.
        #[expect(deprecated, reason = "the other provider is a far larger C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let roots = TRUSTED.get().into_iter().flatten().cloned();
        let options = roots
            .fold(ClientOptions::new(), ClientOptions::with_root_certificate)
            .with_no_system_certificates(true)
            .with_allow_http(config.allows_http)
            .with_timeout_disabled()
            .with_read_timeout(timeout)
            .with_connect_timeout(timeout);
        let options = match &config.proxy {
            Some(proxy) => options.with_proxy_url(proxy),
            // Only a proxy that serves no host keeps the environment's from being used.
            None => options
                .with_proxy_url("http://unused.invalid")
                .with_proxy_excludes("*,0.0.0.0/0,::/0"),
        };
        let pool = ReqwestConnector::default().connect(&options)?;
        Ok(Self { pool, bucket_region: Arc::default() })
    }
}

impl HttpConnector for Http {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Http {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = self.pool.execute(request).await?;
        let named =
            response.headers().get("x-amz-bucket-region").and_then(|name| name.to_str().ok());
        if let Some(region) = named.filter(|name| is_region(name))
            && !response.status().is_success()
        {
            *self.bucket_region.lock() = Some(region.into());
        }
        Ok(response)
    }
}

/// It becomes one label of a host's name, and must not be able to change the others.
fn is_region(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
