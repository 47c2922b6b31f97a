//! Runs a scan. A [`Task`] reads its splits one after another. A split is read by row groups, and a
//! row group by windows of rows, which are filtered, converted, and then assembled or aggregated.

mod assemble;
mod batch_program;
mod batch_size;
mod computed_filter;
mod evaluated_rows;
mod partial_aggregate;
mod ranking;
mod row_filter;
mod row_group;
mod scan;
mod split;
mod task;
mod window;

pub use evaluated_rows::EvaluatedRows;
pub use partial_aggregate::PartialAggregate;
pub use scan::Scan;
pub use task::Task;
