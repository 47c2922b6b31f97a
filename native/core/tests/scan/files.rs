//! Writing files, and scanning them.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use sluice_core::base::calendar::{Adjustment, Calendars, Routine};
use sluice_core::base::error::{Error, Result};
use sluice_core::base::host::{Host, VariantCast, VariantCasts};
use sluice_core::base::json::from_json;
use sluice_core::spec::Split;
use sluice_core::{Scan, Task};
use tempfile::NamedTempFile;

pub struct TestFile(pub NamedTempFile);

impl TestFile {
    pub fn write(columns: Vec<(&str, ArrayRef)>, properties: WriterProperties) -> Self {
        let batch = RecordBatch::try_from_iter(columns).unwrap();
        let file = NamedTempFile::new().unwrap();
        let mut writer = ArrowWriter::try_new(&file, batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        Self(file)
    }

    pub fn split(&self) -> Split {
        let location = json!({"local": {"path": self.0.path()}});
        let split =
            json!({"name": "test.parquet", "location": location, "start": 0, "length": i64::MAX});
        from_json(split.to_string().as_bytes()).unwrap()
    }

    pub fn read(&self, task: &mut Task) -> Result<Vec<ArrayRef>> {
        task.queue(self.split());
        read_next(task)
    }
}

pub fn read_next(task: &mut Task) -> Result<Vec<ArrayRef>> {
    task.open_next()?;
    std::iter::from_fn(|| task.next_batch().transpose()).collect()
}

/// These files are all in the Gregorian calendar, and have no variants.
struct NoJvm;

impl VariantCasts for NoJvm {
    fn try_cast(&self, cast: &VariantCast, _: &[u8]) -> Result<Vec<u8>> {
        Err(Error::bug(format!("asked for {cast:?}")))
    }
}

impl Calendars for NoJvm {
    fn adjust(&self, adjustment: &Adjustment, _: &mut [i64]) -> Result<()> {
        Err(Error::bug(format!("asked for {adjustment:?}")))
    }

    fn rewrite(&self, routine: Routine, _: usize, _: &[u8]) -> Result<Vec<u8>> {
        Err(Error::bug(format!("asked for {routine:?}")))
    }
}

/// `plan` adds to, or replaces, the members of a plan for Spark 4.1's Parquet reader.
pub fn scan(inputs: Vec<Value>, mut plan: Value) -> Task {
    let members = plan.as_object_mut().unwrap();
    members.entry("dialect").or_insert(json!({"sparkParquet": {"version": "4.1.0"}}));
    members.insert("inputs".into(), inputs.into());
    let host = Host {
        calendars: Box::new(NoJvm),
        variant_casts: Box::new(NoJvm),
        is_killed: Box::new(|| false),
    };
    Task::new(Scan::new(from_json(plan.to_string().as_bytes()).unwrap(), host).unwrap())
}

/// From a leaf's name, or from what [`structure`] or [`array`] gave.
fn data_type(given: impl Into<Value>) -> Value {
    let given = given.into();
    if given.is_string() { json!({"named": given}) } else { given }
}

pub fn field(name: &str, its_type: impl Into<Value>) -> Value {
    json!({"name": name, "dataType": data_type(its_type), "nullable": true})
}

/// An output of the source's, over these columns with their types.
pub fn aggregates(inputs: &[(&str, &str)], groups: &[usize], functions: Value) -> Value {
    let inputs =
        inputs.iter().map(|(name, its_type)| json!([{"column": [name]}, {"named": its_type}]));
    json!({"aggregates": {"inputs": Vec::from_iter(inputs), "groups": groups, "functions": functions}})
}

pub fn structure(fields: Vec<Value>) -> Value {
    json!({"struct": fields})
}

pub fn array(element: impl Into<Value>) -> Value {
    json!({"array": data_type(element)})
}

pub fn shared(array: impl arrow_array::Array + 'static) -> ArrayRef {
    Arc::new(array)
}

/// Each row as text, whatever the layout.
pub fn render(arrays: &[ArrayRef]) -> Vec<String> {
    arrays.iter().flat_map(|array| (0..array.len()).map(|row| cell(array, row))).collect()
}

fn cell(array: &ArrayRef, row: usize) -> String {
    use arrow_array::cast::AsArray;
    use arrow_array::downcast_primitive_array;
    use arrow_schema::DataType;

    if array.is_null(row) {
        return "null".into();
    }
    downcast_primitive_array!(
        array => format!("{:?}", array.value(row)),
        DataType::Boolean => array.as_boolean().value(row).to_string(),
        DataType::Binary => array.as_binary::<i32>().value(row).escape_ascii().to_string(),
        DataType::BinaryView => array.as_binary_view().value(row).escape_ascii().to_string(),
        DataType::FixedSizeBinary(_) => array.as_fixed_size_binary().value(row).escape_ascii().to_string(),
        DataType::List(_) => format!("[{}]", render(&[array.as_list::<i32>().value(row)]).join(",")),
        DataType::Struct(_) => {
            let fields: Vec<_> = array.as_struct().columns().iter().map(|c| cell(c, row)).collect();
            format!("{{{}}}", fields.join(","))
        }
        _ => {
            let dictionary = array.as_dictionary::<arrow_array::types::UInt32Type>();
            cell(dictionary.values(), dictionary.key(row).unwrap())
        }
    )
}
