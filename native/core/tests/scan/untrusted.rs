//! Reads a file of unknown soundness in every way that uses another parser. The fuzzer shares it.

use std::path::Path;

use serde_json::{Value, json};
use sluice_core::base::calendar::{Adjustment, Calendars, Routine};
use sluice_core::base::error::{Error, Fault, Result};
use sluice_core::base::host::{Host, VariantCast, VariantCasts};
use sluice_core::base::json::from_json;
use sluice_core::spec::Split;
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

/// Every cast fails.
impl VariantCasts for Unchanged {
    fn try_cast(&self, _: &VariantCast, question: &[u8]) -> Result<Vec<u8>> {
        Ok(vec![0xff; question.len()])
    }
}

/// The file's name says which format it is taken for.
fn task(path: &Path, schema: &Value, mut plan: Value) -> Result<Task> {
    let is_orc = path.extension().is_some_and(|extension| extension == "orc");
    plan["dialect"] =
        json!({if is_orc { "sparkOrc" } else { "sparkParquet" }: {"version": "4.1.0"}});
    plan["inputs"] = data_type(schema)["struct"].take();
    let host = Host {
        calendars: Box::new(Unchanged),
        variant_casts: Box::new(Unchanged),
        is_killed: Box::new(|| false),
    };
    Ok(Task::new(Scan::new(from_json(plan.to_string().as_bytes())?, host)?))
}

/// From Spark's JSON, in which inference answers.
fn data_type(sparks: &Value) -> Value {
    let field = |field: &Value| json!({"name": field["name"], "dataType": data_type(&field["type"]), "nullable": true});
    match (sparks["type"].as_str(), sparks["fields"].as_array()) {
        (_, Some(fields)) => json!({"struct": Vec::from_iter(fields.iter().map(field))}),
        (Some("array"), _) => json!({"array": data_type(&sparks["elementType"])}),
        (Some("map"), _) => {
            json!({"map": [data_type(&sparks["keyType"]), data_type(&sparks["valueType"])]})
        }
        _ => json!({"named": sparks}),
    }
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

fn plans(schema: &Value) -> Vec<Value> {
    let mut plans = vec![json!({}), json!({"storage": {"memoryBytes": 1}})];
    let fields = schema["fields"].as_array().into_iter().flatten();
    let tested = fields.filter_map(|field| match field["type"].as_str()? {
        "integer" | "long" | "date" | "timestamp" => Some((field, json!({"integer": 7}))),
        "string" | "binary" => Some((field, json!({"bytes": b"7"}))),
        "float" | "double" => Some((field, json!({"double": 7f64.to_bits()}))),
        _ => None,
    });
    for (field, value) in tested.take(2) {
        let column = json!({"column": [field["name"]]});
        plans.push(json!({"filters": [{"in": [column, [value]]}]}));
        let input = json!([column, {"named": field["type"]}]);
        let aggregation = json!({"inputs": [input, input], "groups": [], "functions": [{"max": 0}, {"count": 1}]});
        plans.push(json!({"output": {"aggregates": aggregation}, "settings": {"aggregatesStatistics": true}}));
        let top = json!({"rows": 3, "key": column, "isDescending": true, "nullsFirst": false, "keepsTies": true, "maySkip": true});
        plans.push(
            json!({"computed": [{"call": ["equal", [column, column]]}], "output": {"top": top}}),
        );
    }
    plans
}

/// Panics unless each read gives valid arrays or an error that names the file. True if none failed.
pub fn read_every_way(path: &Path, schema: &Value) -> bool {
    let read = |plan| -> Result<()> {
        // A schema that was inferred from a damaged file may be one that no scan accepts.
        let Ok(mut task) = task(path, schema, plan) else { return Ok(()) };
        task.queue(split(path)?);
        task.open_next()?;
        for batch in std::iter::from_fn(|| task.next_batch().transpose()).take(MOST_BATCHES) {
            batch?.to_data().validate_full()?;
        }
        Ok(())
    };
    let errors = plans(schema).into_iter().filter_map(|plan| read(plan).err());
    errors.inspect(assert_is_fair).count() == 0
}

fn assert_is_fair(error: &Error) {
    let is_ours =
        matches!(error.fault(), Fault::Bug(_) | Fault::BatchOverflow | Fault::OutOfMemory(_));
    assert!(!is_ours && error.to_string().starts_with("untrusted"), "{error}");
}
