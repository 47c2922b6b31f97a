//! Reads a file of unknown soundness in every way that uses another parser. The fuzzer shares it.

use std::path::Path;

use serde_json::{Value, json};
use sluice_core::calendar::{Adjustment, Calendars, Routine};
use sluice_core::error::{Error, Fault, Result};
use sluice_core::host::Host;
use sluice_core::request::{Split, from_json};
use sluice_core::{Scan, Task};

/// A few bytes can soundly describe billions of rows.
const MOST_BATCHES: usize = 50;

struct Unchanged;

impl Calendars for Unchanged {
    fn adjust(&self, _: &Adjustment, _: &mut [i64]) -> Result<()> {
        Ok(())
    }

    /// Every answer is NULL.
    fn rewrite(&self, _: Routine, count: usize, _: &[u8]) -> Result<Vec<u8>> {
        Ok(vec![0xff; 4 * count])
    }
}

/// The file's name says which format it is taken for.
fn task(path: &Path, schema: &Value, mut request: Value) -> Result<Task> {
    if path.extension().is_some_and(|extension| extension == "orc") {
        request["orc"] =
            json!({"schema": null, "forcesPositions": false, "isProlepticByDefault": false});
    }
    request["sparkVersion"] = json!("4.1.0");
    request["schema"] = schema.clone();
    let host = Host { calendars: Box::new(Unchanged), is_killed: Box::new(|| false) };
    Ok(Task::new(Scan::new(from_json(request.to_string().as_bytes())?, host)?))
}

fn split(path: &Path) -> Result<Split> {
    let location = json!({"local": {"path": path}});
    let split = json!({"name": "untrusted", "location": location, "start": 0, "length": i64::MAX});
    from_json(split.to_string().as_bytes())
}

pub fn schema_of(path: &Path) -> Option<Value> {
    let task = task(path, &json!({"type": "struct", "fields": []}), json!({}));
    task.and_then(|task| task.infer_schema(&split(path)?)).inspect_err(assert_is_fair).ok()
}

fn requests(schema: &Value) -> Vec<Value> {
    let mut requests = vec![json!({}), json!({"storage": {"memoryBytes": 1}})];
    let fields = schema["fields"].as_array().into_iter().flatten();
    let tested = fields.filter_map(|field| match field["type"].as_str()? {
        "integer" | "long" | "date" | "timestamp" => {
            Some(([&field["name"]], json!({"integer": 7})))
        }
        "string" | "binary" => Some(([&field["name"]], json!({"bytes": b"7"}))),
        "float" | "double" => Some(([&field["name"]], json!({"double": 7f64.to_bits()}))),
        _ => None,
    });
    for (path, value) in tested.take(2) {
        requests.push(json!({"filter": {"in": [path, [value]]}}));
        let functions = json!([{"max": path}, {"count": path}]);
        let aggregation = json!({"groups": [], "functions": functions});
        requests
            .push(json!({"aggregation": aggregation, "settings": {"aggregatesStatistics": true}}));
    }
    requests
}

/// Panics unless each read gives valid arrays or an error that names the file. True if none failed.
pub fn read_every_way(path: &Path, schema: &Value) -> bool {
    let read = |request| -> Result<()> {
        // A schema that was inferred from a damaged file may be one that no scan accepts.
        let Ok(mut task) = task(path, schema, request) else { return Ok(()) };
        task.queue(split(path)?);
        task.open_next()?;
        for batch in std::iter::from_fn(|| task.next_batch().transpose()).take(MOST_BATCHES) {
            batch?.to_data().validate_full()?;
        }
        Ok(())
    };
    let errors = requests(schema).into_iter().filter_map(|request| read(request).err());
    errors.inspect(assert_is_fair).count() == 0
}

fn assert_is_fair(error: &Error) {
    let is_ours =
        matches!(error.fault(), Fault::Bug(_) | Fault::BatchOverflow | Fault::OutOfMemory(_));
    assert!(!is_ours && error.to_string().starts_with("untrusted"), "{error}");
}
