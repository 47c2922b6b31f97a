//! Which requests a remote read makes. The integration tests have the real servers.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::Int64Array;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use sluice_core::Task;
use sluice_core::base::host::{Credentials, FailedCall, HadoopFile, Version};
use sluice_core::base::json::from_json;
use sluice_core::base::metrics::Metric;
use sluice_core::spec::Split;

use crate::files::{TestFile, aggregates, field, read_next, render, scan, shared};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// A file's bytes, and a log of the ranges that were asked of them.
struct Logged {
    bytes: Vec<u8>,
    tag: &'static str,
    requests: Mutex<Vec<Range<u64>>>,
}

impl HadoopFile for Logged {
    fn version(&self, _: u64) -> Result<Version, FailedCall> {
        Ok(Version {
            size: self.bytes.len() as u64,
            tag: self.tag.into(),
            etag: None,
            is_settled: true,
            is_immutable: false,
        })
    }

    fn credentials(&self, _: u64) -> Result<Credentials, FailedCall> {
        Ok(Credentials::new())
    }

    fn read(&self, _: u64, start: u64, len: usize) -> Result<Vec<u8>, FailedCall> {
        self.requests.lock().unwrap().push(start..start + len as u64);
        Ok(self.bytes[start as usize..][..len].to_vec())
    }

    fn cancel(&self, _: u64) {}
}

impl Logged {
    fn of(file: &TestFile, tag: &'static str) -> Arc<Self> {
        Arc::new(Self {
            bytes: std::fs::read(file.0.path()).unwrap(),
            tag,
            requests: Mutex::default(),
        })
    }

    /// The footer cache is the process's, so each test has names of its own.
    fn split(self: &Arc<Self>, name: &str) -> Split {
        let location = json!({"remote": {"listed": {"size": self.bytes.len(), "modified": 1}}});
        let split = json!({"name": name, "location": location, "start": 0, "length": i64::MAX});
        Split { hadoop: Some(self.clone()), ..from_json(split.to_string().as_bytes()).unwrap() }
    }

    /// The count of requests since the last call, and their share of the file.
    fn take_log(&self) -> (usize, f64) {
        let requests = std::mem::take(&mut *self.requests.lock().unwrap());
        let bytes: u64 = requests.iter().map(|range| range.end - range.start).sum();
        (requests.len(), bytes as f64 / self.bytes.len() as f64)
    }
}

/// Every column holds the row's number plus `first`.
fn numbers(first: i64, rows: usize, group_rows: usize) -> TestFile {
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_max_row_group_row_count(Some(group_rows));
    let column = shared(Int64Array::from_iter_values((first..).take(rows)));
    TestFile::write(NAMES.map(|name| (name, column.clone())).to_vec(), properties.build())
}

fn task(names: &[&str], request: Value) -> Task {
    scan(names.iter().map(|name| field(name, "long")).collect(), request)
}

fn read(task: &mut Task, split: Split) -> Vec<String> {
    task.queue(split);
    render(&read_next(task).unwrap())
}

#[test]
fn neighbours_share_a_request_and_nothing_is_fetched_twice() {
    let file = numbers(0, 200_000, 50_000);
    let (remote, mut task) = (Logged::of(&file, "1"), task(&NAMES[..2], json!({})));
    assert_eq!(read(&mut task, remote.split("merged")), render(&file.read(&mut task).unwrap()));
    let (requests, share) = remote.take_log();
    assert_eq!(requests, 5, "the tail, and one per row group");
    assert!(share < 0.55, "{share}");
}

#[test]
fn a_lookup_fetches_only_its_pages() {
    let remote = Logged::of(&numbers(0, 600_000, 300_000), "1");
    let filter = json!({"filters": [{"in": [{"column": ["a"]}, [{"integer": 450000}]]}]});
    assert_eq!(
        read(&mut task(&NAMES, filter), remote.split("lookup")),
        ["{450000,450000,450000,450000}"]
    );
    let (requests, share) = remote.take_log();
    assert!(requests == 5 && share < 0.06, "{requests} requests for {share}");
}

#[test]
fn a_tiny_budget_makes_smaller_requests_for_the_same_rows() {
    let file = numbers(0, 300_000, 300_000);
    let remote = Logged::of(&file, "1");
    let mut task = task(&NAMES, json!({"storage": {"memoryBytes": 1}}));
    assert!(read(&mut task, remote.split("pressed")) == render(&file.read(&mut task).unwrap()));
    let (requests, share) = remote.take_log();
    assert!(requests > 30 && share < 1.01, "{requests} requests for {share}");
}

#[test]
fn later_files_are_asked_for_before_their_turn() {
    let file = numbers(0, 100, 100);
    let files: Vec<_> = (0..20).map(|_| Logged::of(&file, "1")).collect();
    let mut task = task(&NAMES, json!({}));
    for (number, file) in files.iter().enumerate() {
        task.queue(file.split(&format!("ahead {number}")));
    }
    task.open_next().unwrap();
    while files[3].requests.lock().unwrap().is_empty() {
        assert!(task.scan.metrics().get(Metric::SplitsRead) == 1);
        std::thread::yield_now();
    }
    assert_eq!(files[19].take_log().0, 0, "a task that stops early must not have fetched them all");
    (1..20).for_each(|_| assert_eq!(render(&read_next(&mut task).unwrap()).len(), 100));
    assert!(files.iter().all(|file| file.take_log().0 == 1));
}

#[test]
fn a_cached_footer_saves_a_request_but_never_outlives_its_file() {
    let (old, new) = (
        Logged::of(&numbers(0, 50_000, 50_000), "1"),
        Logged::of(&numbers(1, 50_000, 50_000), "2"),
    );
    assert_eq!(old.bytes.len(), new.bytes.len());
    for requests in [2, 1] {
        assert_eq!(read(&mut task(&NAMES[..1], json!({})), old.split("cached"))[0], "{0}");
        assert_eq!(old.take_log().0, requests);
    }
    let from_footer = json!({
        "output": aggregates(&[("a", "long")], &[], json!([{"min": 0}])),
        "settings": {"aggregatesStatistics": true},
    });
    assert_eq!(read(&mut task(&NAMES[..1], from_footer), new.split("cached")), ["{1}"]);
}
